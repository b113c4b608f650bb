"""Consent, language selection, attention trials, confidence ratings, the personal link and withdrawal."""

from tests.browser.proxy import drop_request, drop_response
from tests.studies import query_database, read_export, update_settings, wait_until

MARKUP = "<img src=x onerror=alert(1)> & {count}"


def download_consent(tab):
    with tab.page.expect_download() as download:
        tab.click_action("save-consent")
    return download.value.path().read_text(encoding="utf-8")


def test_enrolment_requires_consent_and_confirmed_adulthood(served, open_page):
    tab = open_page(served.url).click_action("agree")
    assert "please confirm that you are 18" in tab.text
    tab.click_action("decline").wait_for_screen("declined")
    assert not served.read_listeners() and tab.evaluate("() => localStorage.length") == 0
    tab.advance_to("volume")
    assert served.read_listeners("adult") == [True]


def test_changed_consent_is_shown_again_and_can_be_downloaded(serve_study, open_page):
    served = serve_study(title=MARKUP, contact=MARKUP, shared_computer=False)
    tab = open_page(served.url).wait_for_screen("consent")
    assert tab.read_all("h1") == [MARKUP] and f"Contact: {MARKUP}" in tab.text
    assert "You will hear 70 short recordings" in download_consent(tab)
    update_settings(served.directory, '[wording.en.texts]\nconsent = "New *terms* <b>"\n', languages=["en"])
    wait_until(lambda: "New" in served.server.send_request("GET", "api/study")[1]["texts"]["consent"])
    tab.give_consent().wait_for_screen("consent")
    assert "just changed" in tab.text and "New terms <b>" in tab.text and not served.read_listeners()
    link = tab.advance_to("volume").personal_link
    html = download_consent(tab.open_menu())
    assert (
        "<em>terms</em>" in html
        and "Participant L0001 agreed" in html
        and link in html
        and "<img" not in html
    )


def test_the_language_comes_from_the_browser_or_the_switch_and_response_codes_are_unchanged(
    serve_study, open_page
):
    served = serve_study(languages=["en", "de", "tr"])
    tab = open_page(served.server.url, locale="de-AT").wait_for_screen("consent")
    assert "Die Teilnahme ist freiwillig" in tab.text
    tab.click("button[lang=tr]")
    tab.wait_for("html[lang=tr]")
    tab.reload().advance_to("trial")
    assert tab.read_all("[data-choice=fear] span") == ["Korku"]
    tab.answer_trials("fear")
    served.assert_responses(["fear"])
    assert read_export(served.directory)["raters"][0]["language"] == "tr"
    assert "Katılım gönüllüdür" in open_page(f"{served.url}?language=tr").wait_for_screen("consent").text


def test_an_attention_trial_follows_its_position_and_is_not_a_test_trial(serve_study, open_page):
    served = serve_study(attention_trials=1)
    listener = served.server.enrol_listener()
    (check,) = listener["attention"]
    served.submit_answers(listener["token"], range(1, check["after"]))
    tab = (
        open_page(f"{served.url}#listener={listener['token']}")
        .answer_trials("fear")
        .wait_for_screen("attention")
    )
    assert tab.read_requested_choice() == check["press"]
    assert tab.select_choice("undecided").advance_to("trial").position == check["after"] + 1
    wait_until(
        lambda: query_database(served.directory, "SELECT response FROM attention_trials") == [("undecided",)]
    )
    assert len(served.read_answers()) == check["after"]


def test_a_reload_before_the_confidence_rating_keeps_the_choice(serve_study, open_page):
    served = serve_study(confidence=True)
    tab = open_page(served.url).answer_trials("undecided", "fear").wait_for_screen("rating")
    assert "You chose: Fear" in tab.reload().advance_to("rating").text
    tab.select_choice(5)
    served.assert_responses(["undecided", "fear"])
    assert served.read_answers("confidence") == [None, 5] and None not in served.read_answers("rt_ms")


def test_withdrawal_requires_confirmation_by_the_participant_and_by_the_server(served, open_page):
    link = served.create_personal_link(answer_count=3)
    tab, other_device = open_page(link), open_page(link).advance_to("trial")
    tab.open_menu().click_action("withdraw").click_action("cancel")
    assert not served.proxy.find_forwarded("DELETE")
    served.proxy.interceptors["DELETE"] = drop_request
    tab.open_menu().click_action("withdraw").click_action("confirm").wait_for(
        "dialog .error-message:not(:empty)"
    )
    assert len(served.read_answers()) == 3
    served.proxy.interceptors["DELETE"] = drop_response
    tab.click_action("confirm")
    wait_until(lambda: not served.read_listeners())
    served.proxy.interceptors.clear()
    tab.click_action("confirm").wait_for_screen("withdrawn")
    assert tab.evaluate("() => localStorage.length") == 0
    other_device.answer_trials("fear").wait_for_screen("unknown")
    tab.open_url(link).wait_for_screen("unknown").click_action("continue").wait_for_screen("consent")


def test_the_page_works_in_an_insecure_context(served, open_page):
    tab = open_page(served.url.replace("127.0.0.1", "lab.test")).answer_trials("fear")
    assert not tab.evaluate("() => isSecureContext")
    assert "Copied" in tab.open_menu().click_action("copy").text
    served.assert_responses(["fear"])


def test_the_personal_link_of_a_loopback_url_is_described_as_local(served, open_page):
    link = served.create_personal_link()
    for host, is_local in [("127.0.0.1", True), ("localhost", True), ("lab.test", False)]:
        text = open_page(link.replace("127.0.0.1", host)).open_menu().text
        assert "Keep it to yourself" in text and "any device" not in text
        assert ("only on this computer" in text) == is_local
