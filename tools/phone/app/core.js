// The C core as WebAssembly (firmware_ref/ports/wasm/bridge.c).
import settings from "./settings.js";

const BLOCK = 4096;
const REASONS = Object.keys(settings.advice);

async function download(file) {
  const response = await fetch(file);
  if (!response.ok) throw new Error(`Could not load ${file}. Connect once, and reload.`);
  return new Uint8Array(await response.arrayBuffer());
}

export const downloadModel = () => download("model.spkr");

function check(status, what) {
  if (status !== 0) throw new Error(`The ${what} could not be used (status ${status}).`);
}

// As the native runtime converts them, so that the same samples give the same scores.
const widen = (sample) => Math.trunc(Math.min(Math.max(sample, -1), 1 - 2 ** -24) * 2 ** 31);

export class Core {
  static async load(model, allowSimd = true) {
    const fast = await download("core-simd.wasm");
    const simd = allowSimd && WebAssembly.validate(fast);
    const { instance } = await WebAssembly.instantiate(simd ? fast : await download("core.wasm"));
    const core = Object.assign(new Core(), { wasm: instance.exports, simd, model });
    core.put(core.wasm.model_buffer, Uint8Array, model);
    check(core.wasm.open_model(model.length), "model");
    return core;
  }

  put(bufferFor, Kind, values) {
    const address = bufferFor(values.length);
    if (!address) throw new Error("That is too large for the core.");
    new Kind(this.wasm.memory.buffer, address, values.length).set(values);
  }

  putDigits(digits) {
    this.put(this.wasm.digit_buffer, Uint8Array, new TextEncoder().encode(digits ?? ""));
  }

  // Whether any of the calls returned true.
  feed(push, samples) {
    if (!samples.every(Number.isFinite)) throw new Error("The microphone gave samples that are not sound.");
    let any = false;
    for (let start = 0; start < samples.length; start += BLOCK) {
      const block = Int32Array.from(samples.subarray(start, start + BLOCK), widen);
      this.put(this.wasm.sample_buffer, Int32Array, block);
      any = Boolean(push(block.length)) || any;
    }
    return any;
  }

  openProfile(bytes) {
    this.put(this.wasm.profile_buffer, Uint8Array, bytes);
    check(this.wasm.open_profile(bytes.length), "stored voice");
    return settings.modes[this.wasm.profile_mode()];
  }

  // Returns a function that says whether a block held a vowel.
  voiceDetector(rate) {
    check(this.wasm.begin_listening(rate), "microphone's sample rate");
    return (samples) => this.feed(this.wasm.hear, samples);
  }

  attempt(rate, prompt) {
    this.putDigits(prompt);
    check(this.wasm.begin_attempt(rate), "attempt");
    let lastPush = performance.now();
    return {
      push: (samples) => {
        lastPush = performance.now();
        return this.feed(this.wasm.push_attempt, samples);
      },
      finish: (audioLost = false) => {
        check(this.wasm.finish_attempt(audioLost), "attempt");
        const [verdict, reason, ...scores] = new Int32Array(this.wasm.memory.buffer, this.wasm.result_buffer(), 6);
        const [score, threshold, wordScore, wordThreshold] = scores.map((q12) => q12 / 4096);
        const latencyMs = performance.now() - lastPush;
        return {
          verdict: settings.verdicts[verdict],
          reason: REASONS[reason],
          score,
          threshold,
          wordScore,
          wordThreshold,
          latencyMs,
        };
      },
    };
  }

  enrolment(mode) {
    check(this.wasm.begin_enrolment(settings.modes.indexOf(mode)), "enrolment");
    const progress = () => {
      const [reason, , percent, , ...digitTakes] = new Int32Array(
        this.wasm.memory.buffer,
        this.wasm.progress_buffer(),
        14,
      );
      return { reason: REASONS[reason], percent, digitTakes };
    };
    return {
      progress,
      beginTake: (rate, digits) => {
        this.putDigits(digits);
        check(this.wasm.begin_take(rate), "take");
      },
      push: (samples) => this.feed(this.wasm.push_take, samples),
      endTake: () => {
        check(this.wasm.end_take(), "take");
        return progress();
      },
      // The profile's bytes, or null if it was refused.
      finish: () => {
        const size = this.wasm.finish_enrolment();
        return size ? new Uint8Array(this.wasm.memory.buffer, this.wasm.profile_buffer(0), size).slice() : null;
      },
    };
  }
}
