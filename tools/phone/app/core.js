// The C core as WebAssembly (firmware_ref/ports/wasm/bridge.c).
import settings from "./settings.js";

const BLOCK = 4096;
const LOCKOUT_FIELDS = "failures waitMs fadedMs promptsMs guesses regainedMs ownVoice ownFailures ownMs".split(" ");

async function download(file) {
  try {
    const response = await fetch(file);
    if (response.ok) return new Uint8Array(await response.arrayBuffer());
  } catch {
    // It is explained below.
  }
  throw new DOMException(`Could not load ${file}. The app needs the network once.`, "NetworkError");
}

let appModel;
export const downloadModel = async () => (appModel ??= await download("model.spkr"));

function check(status, what) {
  if (status !== 0) throw new Error(`The ${what} could not be used (status ${status}).`);
}

// As the native runtime converts them, so that the same samples give the same scores.
const widen = (sample) => Math.trunc(Math.min(Math.max(sample, -1), 1 - 2 ** -24) * 2 ** 31);

const compiled = {};

async function compile(allowSimd) {
  const fast = await download("core-simd.wasm");
  const simd = allowSimd && WebAssembly.validate(fast);
  return { simd, module: await WebAssembly.compile(simd ? fast : await download("core.wasm")) };
}

export class Core {
  static async load(model, allowSimd = true) {
    compiled[allowSimd] ??= await compile(allowSimd);
    const { module, simd } = compiled[allowSimd];
    const instance = await WebAssembly.instantiate(module);
    const core = Object.assign(new Core(), { wasm: instance.exports, simd });
    core.openModel(model);
    // A stored model gets the newest calibration of its network: the app's own model, or an amendment.
    if (core.isNewest) core.openModel(await downloadModel());
    else if (settings.amended.includes(core.identity)) core.amendModel(await download(`${core.identity}.amendment`));
    return core;
  }

  openModel(bytes) {
    this.put(this.wasm.model_buffer, Uint8Array, bytes);
    check(this.wasm.open_model(bytes.length), "model");
  }

  amendModel(bytes) {
    this.put(this.wasm.amendment_buffer, Uint8Array, bytes);
    check(this.wasm.amend_model(bytes.length), "model's new calibration");
  }

  read(field) {
    return this.wasm[field]();
  }

  get identity() {
    return BigInt.asUintN(64, this.wasm.model_identity()).toString(16).padStart(16, "0");
  }

  get isNewest() {
    return this.identity === settings.modelIdentity;
  }

  // A stored lockout has the fields of a spkr_lockout, with the wait in seconds. An older one lacks the later fields.
  loadLockout(stored = {}) {
    const words = new Uint32Array(this.wasm.memory.buffer, this.wasm.lockout_buffer(), this.wasm.lockout_words());
    const fields = { ...stored, waitMs: Math.round((stored.secondsLeft ?? 0) * 1000) };
    words.set(LOCKOUT_FIELDS.map((name) => fields[name] ?? 0));
    return words;
  }

  // What it becomes after one of the bridge's functions, such as count_failure.
  changedLockout(stored, change, ...values) {
    const words = this.loadLockout(stored);
    this.wasm[change](...values);
    const { waitMs, ...fields } = Object.fromEntries(LOCKOUT_FIELDS.map((name, place) => [name, words[place]]));
    return { ...stored, ...fields, secondsLeft: waitMs / 1000 };
  }

  isBesieged(stored) {
    this.loadLockout(stored);
    return Boolean(this.wasm.is_besieged());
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
      const count = Math.min(samples.length - start, BLOCK);
      const block = new Int32Array(this.wasm.memory.buffer, this.wasm.sample_buffer(count), count);
      for (let i = 0; i < count; i++) block[i] = widen(samples[start + i]);
      any = Boolean(push(count)) || any;
    }
    return any;
  }

  openProfile(bytes) {
    this.put(this.wasm.profile_buffer, Uint8Array, bytes);
    check(this.wasm.open_profile(bytes.length), "stored voice");
    return settings.modes[this.wasm.profile_mode()];
  }

  beginVisit() {
    check(this.wasm.begin_visit(), "visit");
  }

  // Whether the visit is to "ask", "open" or "refuse", and the digits to ask for in a challenge.
  nextStep() {
    const step = settings.steps[this.wasm.next_step(crypto.getRandomValues(new Uint32Array(1))[0])];
    const prompt = new Uint8Array(this.wasm.memory.buffer, this.wasm.prompt_buffer(), settings.promptDigits);
    return { step, prompt: String.fromCharCode(...prompt) };
  }

  // The profile that the core has just written, or null if it declined.
  written(size) {
    return size ? new Uint8Array(this.wasm.memory.buffer, this.wasm.written_buffer(), size).slice() : null;
  }

  taught() {
    return this.written(this.wasm.learn_from_visit());
  }

  untaught() {
    return this.written(this.wasm.forget_lessons());
  }

  // The visit's next try. Its push returns whether to stop listening.
  attempt(rate, prompt) {
    this.putDigits(prompt);
    check(this.wasm.begin_attempt(rate), "attempt");
    let lastPush = performance.now();
    return {
      push: (samples) => {
        lastPush = performance.now();
        return this.feed(this.wasm.push_attempt, samples);
      },
      finish: (isLate = false) => {
        check(this.wasm.finish_attempt(isLate), "attempt");
        return {
          verdict: settings.verdicts[this.read("result.verdict")],
          reason: settings.reasons[this.read("result.reason")],
          score: this.read("result.score_q12") / 4096,
          threshold: this.read("result.threshold_q12") / 4096,
          wordScore: this.read("result.word_score_q12") / 4096,
          wordThreshold: this.read("result.word_threshold_q12") / 4096,
          isGuess: Boolean(this.read("result.is_guess")),
          latencyMs: performance.now() - lastPush,
        };
      },
    };
  }

  enrolment(mode, extend = false) {
    check(this.wasm.begin_enrolment(settings.modes.indexOf(mode), extend), "enrolment");
    const progress = () => ({
      reason: settings.reasons[this.read("progress.reason")],
      percent: this.read("progress.percent"),
      nextDigit: this.read("progress.next_digit"),
      ...Object.fromEntries(
        ["takes", "takes_wanted", "kept", "gave_up"].map((name) => [name, this.read(`progress.${name}`)]),
      ),
    });
    return {
      mode,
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
      finish: () => this.written(this.wasm.finish_enrolment()),
    };
  }
}
