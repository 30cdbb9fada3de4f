// The AudioWorklet: it only copies, and hands on blocks of about 20 ms.
class Capture extends AudioWorkletProcessor {
  block = new Float32Array(128 * Math.ceil(sampleRate / 50 / 128));
  filled = 0;

  process([channels]) {
    for (const sample of channels[0] ?? []) {
      this.block[this.filled++] = sample;
      if (this.filled === this.block.length) {
        this.port.postMessage(this.block);
        this.filled = 0;
      }
    }
    return true;
  }
}

registerProcessor("capture", Capture);
