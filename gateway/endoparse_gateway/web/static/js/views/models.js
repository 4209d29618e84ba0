// The bundles on offer, and how reviewers judged each. An admin installs and chooses them here.

import { awaitTransfer, call, get, pause, post, send } from "../api/http.js";
import { can } from "../api/session.js";
import { localTime } from "../text/dates.js";
import { clock, counted } from "../text/format.js";
import { labelTitle, wording } from "../text/wording.js";
import { fill, h } from "../ui/dom.js";
import { checkbox, dialog, input } from "../ui/forms.js";
import { badge, button, notice, showFailure } from "../ui/widgets.js";

const KINDS = { reported: "Reports", suggested: "Suggests" };
const MAX_LABELS_SHOWN = 8;
const POLL_SECONDS = 3;

export async function modelsView(root, { signal }) {
  const [toolbar, list] = [h("div.actions"), h("div.slot")];
  const outcome = h("div.slot", { role: "status" });
  let rollout, figures;

  async function refresh() {
    [rollout, figures] = await Promise.all([
      get("v1/rollout", { signal }),
      get("v1/review-figures", { signal }),
    ]);
    draw();
  }
  /** Opens a dialog, whose `done` gives the text to show once its action has succeeded. */
  const change = (ask, model) => async () => {
    fill(outcome);
    await ask(rollout, model, (text) => fill(outcome, notice("good", text)));
    await refresh();
  };
  function draw() {
    const { models, default_id, previous_id } = rollout;
    const actions = (model) => [
      model.id !== default_id &&
        model.state === "ready" &&
        button("Make default", change(askToMakeDefault, model), {
          "aria-label": `Make ${model.id} the default`,
        }),
      model.installed_by &&
        !model.networks.some((each) => each.is_default) &&
        button("Remove", change(askToRemove, model), { "aria-label": `Remove ${model.id}` }),
    ];
    fill(
      toolbar,
      can("admin") && [
        button("Install a bundle", change(askToInstall)),
        previous_id && button(`Go back to ${previous_id}`, change(askToGoBack)),
      ],
    );
    const defaultFirst = models.toSorted((a, b) => (b.id === default_id) - (a.id === default_id));
    fill(
      list,
      figures.uncounted > 0 &&
        notice("busy", `Still counting ${counted(figures.uncounted, "signed report")}.`),
      defaultFirst.map((model) => {
        const reviews = figures.models.find((each) => each.id === model.id);
        return modelCard(model, reviews, can("admin") && actions(model));
      }),
    );
  }
  async function pollWhileBusy() {
    for (;;) {
      await pause(POLL_SECONDS, signal);
      const isLoading = rollout.models.some((each) => each.state === "loading");
      if (isLoading || figures.uncounted) await refresh();
    }
  }

  await refresh();
  fill(
    root,
    h("div.models-heading", h("h1", "Models"), toolbar),
    h("p.quiet", "New recordings are analysed with the default. Existing reports do not change."),
    outcome,
    list,
  );
  pollWhileBusy().catch(showFailure);
}

function modelCard(model, reviews, actions) {
  const origin = model.installed_by
    ? `Installed by ${model.installed_by}, ${localTime(model.installed_at)}.`
    : "From the server's settings.";
  return h(
    "section.card.bundle",
    { "aria-label": model.id },
    h(
      "div.models-heading",
      h("div.badges", h("h2", model.id), badges(model)),
      h("div.actions", actions),
    ),
    model.problem && notice("bad", model.problem),
    h("p", model.validation),
    h(
      "div.bundle-parts",
      reviews && [cecumChanges(reviews), adapting(reviews)],
      model.networks.map(kinds),
    ),
    h("p.quiet", `${origin} ${model.terms_of_use}`),
  );
}

function badges({ networks, state }) {
  return [
    networks
      .filter((each) => each.is_default)
      .map((each) => badge(`Default: ${wording.procedures[each.procedure]}`, "good")),
    state === "loading" && badge("Loading", "busy"),
    state === "failed" && badge("Failed", "bad"),
  ];
}

function kinds(network) {
  const lines = Object.entries(KINDS).map(([kind, verb]) => {
    const labels = Object.keys(network.kinds).filter((each) => network.kinds[each] === kind);
    // A title may have a comma in it.
    const titles = labels.map(labelTitle).join(" · ");
    const folded = () => h("details", h("summary", counted(labels.length, "label")), titles);
    const shown = labels.length > MAX_LABELS_SHOWN ? folded() : titles;
    return labels.length > 0 && [h("dt", verb), h("dd", shown)];
  });
  return h("div", h("h3", wording.procedures[network.procedure]), h("dl", lines));
}

function cecumChanges({ kept, moved, added, removed, median_move_seconds, p90_move_seconds }) {
  const changed = moved + added + removed;
  const total = kept + changed;
  const title = h("h3", "Cecum changed by reviewers");
  if (!total) return h("div", title, h("p.quiet", "No signed exam to compare yet."));
  const [median, p90] = [median_move_seconds, p90_move_seconds].map(clock);
  const amounts = moved > 0 && `, by a median of ${median} (90th percentile ${p90})`;
  const share = `${Math.round((100 * changed) / total)}%`;
  return h(
    "div",
    title,
    h("p", h("b", share), ` (${changed} of ${counted(total, "signed exam")})`),
    h(
      "dl",
      [h("dt", "Moved"), h("dd", String(moved), amounts)],
      [h("dt", "Added"), h("dd", String(added))],
      [h("dt", "Removed"), h("dd", String(removed))],
    ),
  );
}

function adapting({ usable_reviews, reviews_needed, reviews_to_backfill }) {
  const title = h("h3", "Reviews before adapting");
  if (reviews_needed === null)
    return h("div", title, h("p.quiet", "Its encoder gives no features, so it cannot be adapted."));
  const max = usable_reviews + reviews_needed;
  return h(
    "div",
    title,
    h("p", h("b", reviews_needed || "No"), " more needed"),
    h("progress", { max, value: usable_reviews, "aria-label": "Reviews so far" }),
    h(
      "p.quiet",
      `${counted(usable_reviews, "signed exam")} to learn from.`,
      !reviews_needed && [" Run ", h("code", "endoparse adapt"), "."],
    ),
    reviews_to_backfill > 0 &&
      notice(
        "doubt",
        h(
          "p",
          `Features are missing for ${counted(reviews_to_backfill, "older exam")}. Run `,
          h("code", "endoparse backfill"),
          " before adapting.",
        ),
      ),
  );
}

function askToInstall(_rollout, _model, done) {
  const chooser = input("Zip file", "bundle", { type: "file", accept: ".zip", required: true });
  async function action() {
    const [body] = chooser.querySelector("input").files;
    const model = await awaitTransfer((await call("POST", "v1/models", { body })).json());
    if (!model.problem) done(`${model.id} is installed. The default has not changed.`);
  }
  return dialog(
    { title: "Install a bundle", verb: "Install", action },
    h("p", "Zip the bundle's folder, and choose the zip file. The server checks it first."),
    chooser,
  );
}

function askToMakeDefault({ default_id }, { id, losses }, done) {
  async function action() {
    const json = { model: id, accept_losses: losses.length > 0, replacing: default_id };
    await send("PUT", "v1/rollout/default", { json }).catch(explainStale);
    done(`${id} is now the default.`);
  }
  const lost = losses.map((each) => h("li", each));
  return dialog(
    { title: `Make ${id} the default?`, verb: "Make default", action },
    h("p", "New recordings will be analysed with it. Those under way keep their bundle."),
    lost.length > 0 && [
      notice("doubt", h("div", h("b", "It measures less than the default:"), h("ul", lost))),
      checkbox("Use it anyway", { required: true }),
    ],
  );
}

function askToGoBack({ default_id, previous_id }, _model, done) {
  async function action() {
    const after = await post("v1/rollout:rollback", { replacing: default_id }).catch(explainStale);
    done(`${after.default_id} is the default again.`);
  }
  return dialog(
    { title: `Go back to ${previous_id}?`, verb: "Go back", action },
    h("p", `${default_id} stays on offer, and the reports that it made do not change.`),
  );
}

function askToRemove(_rollout, { id }, done) {
  async function action() {
    await send("DELETE", `v1/models/${encodeURIComponent(id)}`);
    done(`${id} has been removed.`);
  }
  return dialog(
    { title: `Remove ${id}?`, verb: "Remove", action },
    h("p", "Its reports stay editable. To use it again, you will have to install it again."),
  );
}

function explainStale(error) {
  if (error.isStale) error.message = `${error.message}. Cancel to see the new state`;
  throw error;
}
