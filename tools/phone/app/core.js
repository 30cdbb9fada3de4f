// The C core as WebAssembly (firmware_ref/ports/wasm/bridge.c).
import settings from "./settings.js";

const BLOCK = 4096;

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
    // The model that a 0.1.0 profile was stored with gets its safe calibration here.
    const amendment = await download("0.1.0.amendment");
    core.put(core.wasm.amendment_buffer, Uint8Array, amendment);
    check(core.wasm.amend_model(amendment.length), "model");
    return core;
  }

  read(field) {
    return this.wasm[field]();
  }

  get isNewest() {
    return BigInt.asUintN(64, this.wasm.model_identity()) === BigInt(`0x${settings.modelIdentity}`);
  }

  // What a stored lockout becomes after the core's count_attempt or serve_delay.
  changedLockout({ failures, secondsLeft }, change, ...values) {
    this.wasm.load_lockout(failures, secondsLeft * 1000);
    this.wasm[change](...values);
    return { failures: this.read("lockout.failures"), secondsLeft: this.read("lockout.wait_ms") / 1000 };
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

  endpointer(rate) {
    check(this.wasm.begin_listening(rate), "microphone's sample rate");
    return {
      begin: this.wasm.begin_utterance,
      started: (samples) => this.feed(this.wasm.hear, samples),
      ended: ({ pause, longest }) => this.wasm.utterance_ended(pause * 1000, longest * 1000),
    };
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
        return {
          verdict: settings.verdicts[this.read("result.verdict")],
          reason: settings.reasons[this.read("result.reason")],
          score: this.read("result.score_q12") / 4096,
          threshold: this.read("result.threshold_q12") / 4096,
          wordScore: this.read("result.word_score_q12") / 4096,
          wordThreshold: this.read("result.word_threshold_q12") / 4096,
          latencyMs: performance.now() - lastPush,
        };
      },
    };
  }

  enrolment(mode) {
    check(this.wasm.begin_enrolment(settings.modes.indexOf(mode)), "enrolment");
    const progress = () => ({
      reason: settings.reasons[this.read("progress.reason")],
      percent: this.read("progress.percent"),
      nextDigit: this.read("progress.next_digit"),
    });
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
