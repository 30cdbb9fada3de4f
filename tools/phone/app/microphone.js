// Captures at the device's own rate, with the browser's voice processing off.

import settings from "./settings.js";

const FROZEN_MS = 2000;
const USUAL_RATE = 48000;
const MUTED = "The microphone is muted, or gives only silence. Turn it on, and try again.";
const TAKEN = "The microphone stopped: a call or another app may have taken it. Try again.";
const FAILURES = {
  NotAllowedError: "The microphone is blocked. Allow it in this site's settings, and try again.",
  NotFoundError: "No microphone was found.",
  NotReadableError: "The microphone is in use by another app.",
};

// Where the core does not take the device's rate, the browser resamples.
function newContext() {
  const context = new AudioContext();
  if (context.sampleRate >= settings.lowestRate && context.sampleRate <= settings.highestRate) return context;
  context.close();
  return new AudioContext({ sampleRate: USUAL_RATE });
}

export class Microphone {
  blocks = [];

  static async open(showLevel) {
    const audio = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };
    const context = newContext(); // before any waiting, while the tap still counts as permission to start
    const microphone = Object.assign(new Microphone(), { context, showLevel, rate: context.sampleRate });
    try {
      microphone.stream = await navigator.mediaDevices.getUserMedia({ audio });
      await context.audioWorklet.addModule("capture.js");
      const node = new AudioWorkletNode(context, "capture", {
        numberOfOutputs: 0,
        channelCount: 1,
        channelCountMode: "explicit",
      });
      node.port.onmessage = ({ data }) => {
        microphone.blocks.push(data);
        microphone.wake?.();
      };
      microphone.source = context.createMediaStreamSource(microphone.stream);
      microphone.source.connect(node);
      await context.resume();
      microphone.keepScreenOn();
      return microphone;
    } catch (error) {
      microphone.close();
      throw new Error(FAILURES[error.name] ?? error.message);
    }
  }

  // A screen that goes dark hides the page, which ends the listening. The browser may refuse, or take the lock back.
  async keepScreenOn() {
    if (this.closed || document.hidden) return;
    this.wakeLock = await navigator.wakeLock?.request("screen").catch(() => null);
    if (this.closed) await this.wakeLock?.release();
    else this.wakeLock?.addEventListener("release", () => setTimeout(() => this.keepScreenOn(), 1000));
  }

  close() {
    this.closed = true;
    this.wakeLock?.release();
    this.wake?.();
    this.stream?.getTracks().forEach((track) => track.stop());
    if (this.context.state !== "closed") this.context.close();
  }

  discard() {
    this.blocks.length = 0;
  }

  async next() {
    if (!this.blocks.length && !this.closed) {
      let timer;
      await new Promise((resolve) => {
        this.wake = resolve;
        timer = setTimeout(resolve, FROZEN_MS);
      });
      clearTimeout(timer);
    }
    if (this.closed) throw new DOMException("Cancelled.", "AbortError");
    const [track] = this.stream.getAudioTracks();
    if (!this.blocks.length || track.readyState === "ended") throw new Error(TAKEN);
    if (track.muted && this.wasLive) throw new Error(MUTED);
    this.wasLive ||= !track.muted; // some browsers begin muted, for a moment
    const samples = this.blocks.shift();
    const power = samples.reduce((sum, sample) => sum + sample * sample, 0) / samples.length;
    this.showLevel(Math.max(1 + (10 * Math.log10(power + 1e-12)) / 70, 0));
    return samples;
  }

  // Gives audio to push, until that returns true.
  async listen(push) {
    let hasSound = false;
    for (let isOver = false; !isOver;) {
      const samples = await this.next();
      hasSound ||= samples.some((sample) => sample !== samples[0]);
      isOver = push(samples);
    }
    if (!hasSound) throw new Error(MUTED);
  }
}
