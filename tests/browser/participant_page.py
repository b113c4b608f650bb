"""A page object for the listening test. It uses only the page's buttons and keyboard shortcuts."""

import itertools
import re

from tests.studies import EMOTIONS

TIMEOUT_MS = 60_000
ACTIVE_SCREEN = "main:not([data-screen=loading], [data-screen=saving], [data-done])"
UNLOCKED_CHOICE = ".choice[aria-disabled=false]"
UNLOCKED_SLIDER = ".slider:not([data-locked])"
PHONE = {"viewport": {"width": 320, "height": 568}, "is_mobile": True, "has_touch": True}

# Playwright polls with a growing interval, which adds up over 70 trials; a MutationObserver does not.
WAIT_FOR_SELECTOR = """([selector, timeoutMs]) => new Promise((resolve, reject) => {
  const checkSelector = () => {
    if (!document.querySelector(selector)) return;
    observer.disconnect();
    resolve(document.querySelector("main").dataset.screen);
  };
  const observer = new MutationObserver(checkSelector);
  observer.observe(document, { subtree: true, childList: true, attributes: true });
  setTimeout(() => reject(new Error(`No ${selector} in: ${document.body.innerText}`)), timeoutMs);
  checkSelector();
})"""

# Atomic: if autoplay began between reading the state and pressing the key, the key would replay the clip.
SKIP_AUTOPLAY_DELAY = """() => {
  const button = document.querySelector("button.play"), { state } = button.dataset;
  if (state === "scheduled") button.click();
  return state;
}"""

HIDE_TAB = """() => {
  Object.defineProperty(document, "hidden", { value: true, configurable: true });
  document.dispatchEvent(new Event("visibilitychange"));
  delete document.hidden;
}"""

READ_PROPERTY = """([selector, path]) => [...document.querySelectorAll(selector)]
  .map((element) => path.split(".").reduce((value, name) => value[name], element))"""


class ParticipantPage:
    """One browser tab. firefox.py overrides the methods up to `press_key`."""

    def __init__(self, page):
        self.page = page
        page.set_default_timeout(TIMEOUT_MS)

    def open_url(self, url):
        self.page.goto(url)
        return self

    def reload(self):
        self.page.reload()
        return self

    def open_tab(self, url):
        return ParticipantPage(self.page.context.new_page()).open_url(url)

    def evaluate(self, function, argument=None):
        return self.page.evaluate(function, argument)

    def click(self, selector):
        self.page.locator(selector).last.click()

    def press_key(self, key):
        self.page.keyboard.press(key)

    def read_all(self, selector, property_path="innerText"):
        """Return a property, such as `dataset.choice`, of every element that matches `selector`."""
        return self.evaluate(READ_PROPERTY, [selector, property_path])

    def wait_for(self, selector):
        """Wait until an element matches `selector`, and return the name of the screen."""
        return self.evaluate(WAIT_FOR_SELECTOR, [selector, TIMEOUT_MS])

    def wait_for_screen(self, screen):
        self.wait_for(f"main[data-screen={screen}]:not([data-done])")
        return self

    @property
    def screen(self):
        return self.wait_for(ACTIVE_SCREEN)

    @property
    def text(self):
        return self.read_all("body")[0]

    @property
    def position(self):
        self.wait_for_screen("trial")
        return int(re.search(r"\d+", self.read_all("#count")[0])[0])

    @property
    def choices(self):
        return self.read_all(".choice", "dataset.choice")

    def click_action(self, action):
        """Click the button with `data-action=action`, in the open dialog if there is one."""
        selector = f"[data-action={action}]"
        self.wait_for(selector)
        self.click(selector)
        return self

    def give_consent(self):
        self.wait_for_screen("consent").click("[name=adult]")
        return self.click_action("agree")

    def play_clip(self):
        """Start the clip without the autoplay delay, and wait until it ends."""
        self.wait_for(f"{ACTIVE_SCREEN} button.play")
        if self.evaluate(SKIP_AUTOPLAY_DELAY) == "ready":
            self.press_key("r")
        self.wait_for("button.play[data-state=ended]")
        return self

    def select_choice(self, choice=None):
        """Press the keyboard shortcut of `choice`, by default of the first button."""
        self.wait_for(UNLOCKED_CHOICE)
        selector = f"[data-choice='{choice}']" if choice else ".choice"
        self.press_key(self.read_all(selector, "ariaKeyShortcuts")[0].lower())
        return self

    def wait_for_scale(self, name):
        """Wait until the scale `name` shows and accepts input."""
        self.wait_for(f"{ACTIVE_SCREEN} [data-scale={name}]:is(:has({UNLOCKED_CHOICE}), {UNLOCKED_SLIDER})")
        return self

    def tap_slider(self, fraction):
        """Tap, or click without a touch screen, at `fraction` of the slider's width from the left."""
        self.wait_for(UNLOCKED_SLIDER)
        box = self.page.locator("[type=range]").bounding_box()
        has_touch = self.evaluate("() => navigator.maxTouchPoints > 0")
        press = self.page.touchscreen.tap if has_touch else self.page.mouse.click
        press(box["x"] + fraction * box["width"], box["y"] + box["height"] / 2)
        return self

    def answer_trials(self, *responses):
        """Answer the next trials with `responses`, completing any screen before each."""
        for response in responses:
            self.advance_to("trial").play_clip().select_choice(response)
        return self

    def advance_to(self, *screens):
        """Complete screens with default input until one of `screens` shows. Answers no test trial."""
        while (screen := self.screen) not in screens:
            assert screen not in ("trial", "finish"), f"reached {screen} before {screens}"
            self._complete_screen(screen)
        return self

    def _complete_screen(self, screen):
        if screen == "consent":
            self.give_consent()
        elif screen == "attention":
            self.select_choice(self.read_requested_choice())
        elif screen == "rating" and self.read_all(".slider"):
            self.tap_slider(0.5).click_action("continue")
        elif screen == "rating":
            self.select_choice(2)
        elif screen in ("practice", "headphone-trial"):
            self.play_clip().select_choice()
        else:
            if screen in ("volume", "headphones_example"):
                self.play_clip()
            self.click_action("continue")

    def read_requested_choice(self):
        """Return the response code that the attention trial asks for."""
        (question,), labels = self.read_all("#question"), self.read_all(".choice span")
        return next(code for code, label in zip(self.choices, labels, strict=True) if label in question)

    def complete_test(self, responses=EMOTIONS):
        """Answer all remaining trials by cycling through `responses`, and return the responses submitted."""
        submitted, response_cycle = [], itertools.cycle(responses)
        while self.advance_to("trial", "finish").screen == "trial":
            submitted.append(next(response_cycle))
            self.answer_trials(submitted[-1])
        return submitted

    def open_menu(self):
        self.wait_for("#menu:not([hidden])")
        self.click("#menu")
        return self

    def _read_from_menu(self, selector, property_path):
        (value,) = self.open_menu().read_all(selector, property_path)
        self.click_action("close")
        return value

    @property
    def personal_link(self):
        return self._read_from_menu("dialog [name=own-link]", "value")

    @property
    def token(self):
        return self.personal_link.partition("#listener=")[2]

    @property
    def code(self):
        return re.search(r"L\d{4,}", self._read_from_menu("dialog", "innerText"))[0]

    def withdraw_consent(self):
        return self.open_menu().click_action("withdraw").click_action("confirm").wait_for_screen("withdrawn")

    def start_next_participant(self):
        self.open_menu().click_action("next-participant").click_action("confirm")
        return self.wait_for_screen("consent")
