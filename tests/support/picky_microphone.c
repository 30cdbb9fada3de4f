/* An ALSA capture plugin that offers one format, as an I2S board does: 48 kHz, stereo, 32 bits.
 * It plays the raw file named by PICKY_AUDIO over and over, in real time. */
#include <alsa/asoundlib.h>
#include <alsa/pcm_external.h>
#include <sys/timerfd.h>

enum { RATE = 48000, FRAME_BYTES = 8, TICKS_A_SECOND = 100 };

static FILE *audio;
static uint64_t ticks;

static int set_timer(snd_pcm_ioplug_t *device, long nanoseconds) {
    struct timespec period = {.tv_nsec = nanoseconds};
    ticks = 0;
    return timerfd_settime(device->poll_fd, 0, &(struct itimerspec){period, period}, NULL);
}

static int on_start(snd_pcm_ioplug_t *device) { return set_timer(device, 1000000000 / TICKS_A_SECOND); }
static int on_stop(snd_pcm_ioplug_t *device) { return set_timer(device, 0); }

static snd_pcm_sframes_t on_pointer(snd_pcm_ioplug_t *device) {
    uint64_t elapsed;
    if (read(device->poll_fd, &elapsed, sizeof elapsed) > 0) ticks += elapsed;
    return (snd_pcm_sframes_t)(ticks * (RATE / TICKS_A_SECOND) % device->buffer_size);
}

static snd_pcm_sframes_t on_transfer(snd_pcm_ioplug_t *device, const snd_pcm_channel_area_t *areas,
                                     snd_pcm_uframes_t first, snd_pcm_uframes_t frames) {
    (void)device;
    for (size_t done = 0; done < frames;) {
        done += fread((char *)areas->addr + (first + done) * FRAME_BYTES, FRAME_BYTES, frames - done, audio);
        if (done < frames) rewind(audio);
    }
    return (snd_pcm_sframes_t)frames;
}

SND_PCM_PLUGIN_DEFINE_FUNC(picky) {
    static const snd_pcm_ioplug_callback_t callbacks = {
        .start = on_start, .stop = on_stop, .pointer = on_pointer, .transfer = on_transfer};
    static const unsigned access = SND_PCM_ACCESS_RW_INTERLEAVED, format = SND_PCM_FORMAT_S32_LE;
    static const struct {
        int parameter;
        unsigned least, most;
    } limits[] = {{SND_PCM_IOPLUG_HW_RATE, RATE, RATE},
                  {SND_PCM_IOPLUG_HW_CHANNELS, 2, 2},
                  {SND_PCM_IOPLUG_HW_PERIOD_BYTES, 3840, 1 << 17},
                  {SND_PCM_IOPLUG_HW_PERIODS, 8, 32}};
    (void)root, (void)conf;
    if (stream != SND_PCM_STREAM_CAPTURE || !(audio = fopen(getenv("PICKY_AUDIO"), "rb"))) return -EINVAL;
    snd_pcm_ioplug_t *device = malloc(sizeof *device);
    *device = (snd_pcm_ioplug_t){.version = SND_PCM_IOPLUG_VERSION,
                                 .name = "picky",
                                 .callback = &callbacks,
                                 .poll_fd = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK),
                                 .poll_events = POLLIN};
    int status = snd_pcm_ioplug_create(device, name, stream, mode);
    if (status < 0) return status;
    snd_pcm_ioplug_set_param_list(device, SND_PCM_IOPLUG_HW_ACCESS, 1, &access);
    snd_pcm_ioplug_set_param_list(device, SND_PCM_IOPLUG_HW_FORMAT, 1, &format);
    for (size_t i = 0; i < sizeof limits / sizeof *limits; i++)
        snd_pcm_ioplug_set_param_minmax(device, limits[i].parameter, limits[i].least, limits[i].most);
    *pcmp = device->pcm;
    return 0;
}

SND_PCM_PLUGIN_SYMBOL(picky)
