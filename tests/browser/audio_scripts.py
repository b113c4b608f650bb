"""Init scripts that record and control the page's Web Audio playback."""

PLAYING = "[data-state=playing]"


def _patch_source_start(statement):
    return f"""{{
      const {{ start }} = AudioBufferSourceNode.prototype;
      AudioBufferSourceNode.prototype.start = function () {{ {statement}; start.call(this); }};
    }}"""


# `window.playbacks` gets an entry for each buffer that is started.
RECORD_PLAYBACKS = "window.playbacks = [];" + _patch_source_start("""
  const samples = this.buffer.getChannelData(0);
  playbacks.push({
    seconds: this.buffer.duration, bufferRate: this.buffer.sampleRate, contextRate: this.context.sampleRate,
    zeroCrossings: samples.filter((sample, index) => sample >= 0 && samples[index - 1] < 0).length,
    sessionType: navigator.audioSession?.type,
  })""")

ACCELERATE_PLAYBACK = _patch_source_start("this.playbackRate.value = 40")

# Each clip loops until `end_playback`, so that a test can act during playback on a machine of any speed.
LOOP_PLAYBACK = _patch_source_start("this.loop = true; window.activeSource = this")


def end_playback(tab):
    tab.wait_for(PLAYING)
    tab.evaluate("() => { activeSource.loop = false; }")
    tab.wait_for("[data-state=ended]")
    return tab
