import pytest

from tests.k8s.manifests import OVERLAYS, built


@pytest.fixture(params=OVERLAYS)
def overlay(request):
    return built(request.param)
