// Stands in for a phone's microphone and wake lock, so that tests can speak faster than real time and cause faults.
window.phone = { rate: 16000, track: null, wakeLocks: [], refusesWakeLock: false, deliver: null };

const withHiss = (samples) => samples.map((sample) => sample + 4e-4 * (Math.random() - 0.5));

// Returns once the app has heard all of it, or has stopped listening.
phone.say = async (base64) => {
  const samples = new Float32Array(Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0)).buffer);
  const { deliver } = phone;
  for (let start = 0; start < samples.length && phone.deliver === deliver; start += 1600) {
    deliver(withHiss(samples.subarray(start, start + 1600)));
    await new Promise((resolve) => setTimeout(resolve));
  }
};

window.AudioContext = class {
  audioWorklet = { addModule: async () => {} };
  constructor({ sampleRate = phone.rate } = {}) {
    phone.lastRate = this.sampleRate = sampleRate;
  }
  createMediaStreamSource() {
    return { connect: (node) => (this.node = node) };
  }
  async resume() {
    this.deliver = phone.deliver = (data) => this.node.port.onmessage({ data });
    // Enough to show that it is alive, and too little to use up the wait for speech.
    this.timer = setInterval(() => phone.deliver?.(withHiss(new Float32Array(16))), 200);
  }
  close() {
    clearInterval(this.timer);
    if (phone.deliver === this.deliver) phone.deliver = null;
  }
};

window.AudioWorkletNode = class {
  port = {};
};

navigator.mediaDevices.getUserMedia = async () => {
  phone.track = { muted: false, readyState: "live", stop() {} };
  return { getTracks: () => [phone.track], getAudioTracks: () => [phone.track] };
};

navigator.wakeLock.request = async () => {
  if (phone.refusesWakeLock) throw new DOMException("The battery is low.", "NotAllowedError");
  const lock = Object.assign(new EventTarget(), { released: false });
  lock.release = async () => {
    if (!lock.released) lock.dispatchEvent(new Event("release"));
    lock.released = true;
  };
  phone.wakeLocks.push(lock);
  return lock;
};
