# Needs only Python 3.11, make and git. uv is installed into .tools, the project into .venv.
PYTHON ?= python3
UV := .tools/bin/uv
# --inexact leaves the test tools in place when only the product is asked for.
ENDOPARSE := $(UV) run --locked --inexact --no-dev --quiet endoparse
DEVELOP := $(UV) run --locked --all-extras
# Without bytecode, every process that a test or benchmark starts would compile its imports anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install demo run serve servers test test-quick lint format stubs benchmark

install: $(UV)
	@$(UV) sync --locked --inexact --no-dev

demo: install
	@$(ENDOPARSE) demo $(if $(PROCEDURE),--procedure "$$PROCEDURE")

# The name reaches the shell as a variable, so no character in it is special there.
override VIDEO := $(value VIDEO)
export VIDEO PROCEDURE
run: install
	@test -n "$$VIDEO" -a -n "$$PROCEDURE" || \
		{ echo "usage: make run VIDEO=exam.mp4 PROCEDURE=colonoscopy|egd [OPTIONS=...]" >&2; exit 2; }
	@$(ENDOPARSE) analyze --procedure "$$PROCEDURE" $(OPTIONS) -- "$$VIDEO"

serve: install
	@$(ENDOPARSE) serve $(OPTIONS)

servers: $(UV)
	tests/servers/install
	tests/servers/install-kubernetes

test: $(UV)
	$(DEVELOP) pytest --numprocesses auto $(OPTIONS)

# The library, the commands, the stored samples, and reviewing a report on one shared `serve`.
QUICK_TESTS := tests/library --ignore tests/library/redaction/test_redact.py \
	--ignore tests/library/export/test_hapi.py tests/api tests/test_docs.py tests/stored \
	tests/cli/test_commands.py tests/services/runtime tests/services/temporal \
	tests/services/report/test_corrections.py tests/services/report/test_review.py
test-quick: $(UV)
	$(DEVELOP) pytest --numprocesses auto $(QUICK_TESTS) $(OPTIONS)

lint: $(UV)
	$(DEVELOP) ruff check .
	$(DEVELOP) ruff format --check .
	$(DEVELOP) mypy
	$(DEVELOP) lint-imports --no-cache

format: $(UV)
	$(DEVELOP) ruff check --fix .
	$(DEVELOP) ruff format .

stubs: $(UV)
	$(DEVELOP) protos/generate

benchmark: $(UV) servers
	$(DEVELOP) python -m benchmarks

$(UV):
	$(PYTHON) -m venv .tools
	.tools/bin/python -m pip install --quiet uv==0.13.15
