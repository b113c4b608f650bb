"""Group links: which group a participant is enrolled in, and what happens without a valid key."""

import pytest

from tests.studies import update_settings


@pytest.fixture
def served(serve_study):
    return serve_study(groups=["implant", "control"], languages=["en", "de"])


def test_the_key_survives_a_reload_a_language_change_and_the_next_participant(served, open_page):
    tab = open_page(f"{served.get_group_url('control')}&PROLIFIC_PID=p1").wait_for_screen("consent")
    tab.click(".languages [lang=de]")
    tab.wait_for("html[lang=de]")
    tab.reload().advance_to("volume").reload().wait_for_screen("resume")
    tab.start_next_participant().reload().advance_to("volume")
    assert served.read_listeners("group_name") == ["control", "control"]
    assert served.read_listeners("recruiter_id") == ["prolific:p1", None]


def test_without_a_valid_key_nobody_enrols_but_a_listener_can_resume(served, open_page):
    url = served.get_group_url("implant")
    tab = open_page()
    for invalid_url in (served.url, url[:-1]):
        assert "link is incomplete" in tab.open_url(invalid_url).wait_for_screen("group_missing").text
    assert not served.read_listeners()
    tab.open_url(url).advance_to("volume").open_url(served.url).wait_for_screen("resume")
    other_device = open_page(tab.personal_link).wait_for_screen("resume")
    other_device.open_menu().click_action("next-participant").click_action("confirm")
    other_device.wait_for_screen("group_missing")
    assert served.read_listeners("group_name") == ["implant"]


def test_another_groups_link_starts_a_new_participant_and_keeps_the_last_ones_answer(served, open_page):
    tab = open_page(served.get_group_url("implant")).answer_trials("fear")
    tab.open_url(served.get_group_url("control")).wait_for_screen("consent").advance_to("volume")
    assert tab.reload().wait_for_screen("resume").code == "L0002"
    assert served.read_listeners("group_name") == ["implant", "control"]
    served.assert_responses(["fear"])


def test_a_recruiter_id_keeps_its_group_and_its_full_access(served, open_page):
    tab = open_page(f"{served.get_group_url('implant')}&PROLIFIC_PID=p1").advance_to("volume")
    token = tab.token
    tab.open_url(f"{served.get_group_url('control')}&PROLIFIC_PID=p1").wait_for_screen("resume")
    assert tab.token == token and served.read_listeners("group_name") == ["implant"]


def test_the_participant_after_a_preview_does_not_inherit_its_group(served, open_page):
    tab = open_page(served.get_group_url("implant") + served.get_preview_fragment()).advance_to("volume")
    tab.open_menu().click_action("next-participant").click_action("confirm").wait_for_screen("group_missing")
    assert tab.reload().screen == "group_missing"


def test_a_group_that_is_removed_during_consent_enrols_nobody(served, open_page):
    tab = open_page(served.get_group_url("control")).wait_for_screen("consent")
    update_settings(served.directory, groups=["implant"])
    tab.give_consent().wait_for_screen("group_missing")
    assert not served.read_listeners()
