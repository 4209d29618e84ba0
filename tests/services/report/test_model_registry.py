"""The rules for the default and for removal, on both databases."""

import io
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa

from endoparse.models.bundle import load_bundle
from endoparse.models.evidence import REVIEWS_TO_ADAPT
from endoparse_api import ApiError
from endoparse_api.resources.models import DefaultChange, ModelState, NewDefault
from endoparse_report.models.cecum_reviews import compute_figures
from endoparse_report.models.registry import ModelRegistry
from endoparse_report.tables import BundleRow
from endoparse_runtime.model_catalog import ModelCatalog
from tests.support.bundles import suggested_cecum, variant, without_egd


@pytest.fixture
def base(tmp_path):
    return variant(tmp_path, "base")


@pytest.fixture
def registry(database, base):
    return ModelRegistry(database, [load_bundle("phantom"), base])


@pytest.fixture
def install(registry, tmp_path):
    def add(name, *changes, state=ModelState.READY, folder="."):
        bundle = variant(tmp_path / folder, name, *changes)
        registry.install(bundle, io.BytesIO(b"zip"), state, "admin")
        return bundle.served_name

    return add


def defaults(registry):
    return [registry.choose(None, each).manifest.name for each in ("colonoscopy", "egd")]


def make_default(registry, model, **options):
    return registry.set_default(NewDefault(model=model, **options), "admin")


def refusal(call, *arguments, **options):
    with pytest.raises(ApiError) as raised:
        call(*arguments, **options)
    return f"{raised.value.reason}: {raised.value}"


def without_tool(_, manifest):
    manifest["temporal"]["colonoscopy"]["labels"].remove("tool")


def test_going_back_undoes_one_choice_at_a_time(registry, install):
    install("first"), install("second")
    assert defaults(registry) == ["base", "base"]

    for name in ("first", "second", "second"):
        make_default(registry, name)

    for name in ("first", "base"):
        registry.roll_back(DefaultChange(), "admin")
        assert defaults(registry) == [name, name]
    assert "no earlier default" in refusal(registry.roll_back, DefaultChange(), "admin")


def test_a_bundle_that_measures_less_is_refused_unless_the_losses_are_accepted(registry, install):
    install("less", suggested_cecum, without_tool, without_egd)

    why = refusal(make_default, registry, "less")

    assert why.startswith("MEASURES_LESS")
    for loss in (
        "instead of reported: Cecum",
        "no longer found: Tool.",
        "endoscopy is not covered",
    ):
        assert loss in why
    assert "drawn test videos" in refusal(make_default, registry, "phantom")
    assert defaults(registry) == ["base", "base"]
    make_default(registry, "less", accept_losses=True)
    assert defaults(registry) == ["less", "base"]
    # EGD was given up already, and the rest is a gain.
    make_default(registry, install("better", without_egd))
    assert defaults(registry) == ["better", "base"]


def test_of_two_administrators_at_once_one_succeeds(registry, install, base):
    def attempt(model):
        try:
            return make_default(registry, model, replacing=base.served_name).default_id
        except ApiError as error:
            return f"{error.reason}: {error}"

    with ThreadPoolExecutor() as pool:
        answers = set(pool.map(attempt, [install("one"), install("other")]))

    winner = registry.offer().default_id
    lost = f"STALE_REVISION: someone has changed the default meanwhile; it is now {winner}"
    assert answers == {winner, lost}
    stale = DefaultChange(replacing=base.served_name)
    assert refusal(registry.roll_back, stale, "admin") == lost


def test_a_shared_name_means_the_default_and_is_too_vague_for_a_change(registry, install):
    older, newer = install("site"), install("site", suggested_cecum, folder="newer")
    assert registry.choose("site", "egd").served_name == newer
    assert "several bundles" in refusal(make_default, registry, "site")

    make_default(registry, older)

    assert registry.choose("site", "egd").served_name == older


def test_a_bundle_is_not_used_until_triton_runs_it(registry, install):
    model = install("new", state=ModelState.LOADING)
    assert refusal(make_default, registry, model).startswith("UNAVAILABLE")
    assert refusal(registry.choose, model, "egd").startswith("INVALID_ARGUMENT")

    registry.record_loading(model, "no such operator")

    assert refusal(make_default, registry, model) == "WRONG_STATE: no such operator"


def test_a_removed_bundle_outlasts_an_upload_that_began_before(registry, install, database):
    make_default(registry, model := install("site"))
    assert "is the default" in refusal(registry.remove, model, "admin")
    assert "ENDOPARSE_MODELS" in refusal(registry.remove, "phantom", "admin")
    make_default(registry, "base")

    registry.remove(model, "admin")
    registry.delete_removed_files()

    assert registry.offer().rollout().previous_id is None
    assert registry.read_chunk(model, 0) == b"zip"
    with database.writing() as connection:
        connection.execute(sa.update(BundleRow), {"removed_epoch_seconds": 0})
    registry.delete_removed_files()
    assert refusal(registry.read_chunk, model, 0).startswith("BAD_BUNDLE")


def test_a_superseded_name_gives_its_successor(database):
    starter = load_bundle("starter")
    old_name = starter.manifest.supersedes[0]

    chosen = ModelRegistry(database, [starter]).choose(old_name, "colonoscopy")

    assert chosen.served_name == starter.served_name
    assert ModelCatalog(["starter"], report=None).by_served_name(old_name) == starter


def test_a_new_server_has_figures_of_zero(registry, database):
    figures = compute_figures(database, registry.offer())

    assert [(each.kept, each.changed, each.reviews_needed) for each in figures.models] == [
        (0, 0, REVIEWS_TO_ADAPT)
    ] * 2
