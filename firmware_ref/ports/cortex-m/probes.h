/* Stack depth and instruction counts under QEMU. On the host they read as zero. */
#ifndef PROBES_H
#define PROBES_H

#ifdef __arm__
void probes_start(void);
void probes_pause(void);
void probes_resume(void);
unsigned long probes_stack_bytes(void);
unsigned long probes_instructions(void);
#else
#define probes_start()
#define probes_pause()
#define probes_resume()
#define probes_stack_bytes() 0
#define probes_instructions() 0
#endif

#endif
