import shutil

from playwright.sync_api import expect

from tests.support.bundles import variant, without_egd


def test_an_admin_installs_a_bundle_makes_it_the_default_and_goes_back(visit, site, tmp_path):
    markup = "<b>Tested</b> at the unit."
    bundle = variant(tmp_path, "unit", without_egd, lambda _, m: m.update(validation=markup))
    model, before = bundle.served_name, site.client.rollout().default_id
    tab = visit("models")

    tab.open("Install a bundle")
    tab.field("Zip file").set_input_files(shutil.make_archive(bundle.folder, "zip", bundle.folder))
    tab.click("Install")
    expect(tab.card(model)).to_contain_text(markup)
    expect(tab.card(model)).to_contain_text("more needed")

    tab.open(f"Make {model} the default")
    expect(tab.dialog).to_contain_text(f"endoscopy is not covered, and stays with {before}")
    tab.field("Use it anyway").check()
    tab.click("Make default")
    expect(tab.card(model).locator(".badge")).to_have_text(["Default: Colonoscopy"])

    tab.open(f"Go back to {before}")
    tab.click("Go back")
    tab.open(f"Remove {model}")
    tab.click("Remove")
    expect(tab.card(model)).to_have_count(0)
    assert site.client.rollout().default_id == before


def test_a_reader_sees_the_bundles_and_can_change_nothing(visit, site):
    tab = visit("models", site.new_key("read"))

    expect(tab.card(site.client.rollout().default_id)).to_contain_text("Suggests")
    expect(tab.page.locator("main button")).to_have_count(0)
