"""An evaluation's main scores, in a few lines and tables for a terminal."""

from collections.abc import Iterator

from endoparse.quality.definitions import measure_title
from endoparse_training.evaluation.evaluation import Evaluation
from endoparse_training.evaluation.page import estimate_text


def summarize(evaluation: Evaluation) -> Iterator[str | list[tuple[str, ...]]]:
    """Each part is a line, or a table whose first row is its headings."""
    if count := evaluation.files_left_out:
        yield f"Left out {count} files of training and validation patients."
    for label, reason in evaluation.unscored_labels.items():
        yield f"Not scored: {label}, because {reason}."
    table: list[tuple[str, ...]]
    for title, scores in (("Videos", evaluation.reports), ("Stills", evaluation.stills)):
        if scores:
            table = [(title, "Balanced accuracy, %", "Average precision, %")]
            for label, label_scores in scores.labels.items():
                estimates = label_scores.balanced_accuracy, label_scores.average_precision
                table.append((label, *map(estimate_text, estimates)))
            yield table
    if evaluation.times:
        table = [("Times", "Found", "Median error, s")]
        for name, each in evaluation.times.items():
            error, found = each.median_absolute_error_seconds, each.found
            median = estimate_text(error, scale=1) if error else ""
            table.append((measure_title(name), f"{found.count} of {found.total}", median))
        yield table
    if claims := evaluation.false_cecum_claims:
        never, cut_off = claims.when_not_reached, claims.when_cut_off_before_arrival
        yield (
            f"False cecum claims: {never.count} of {never.total} that never reach it, "
            f"{cut_off.count} of {cut_off.total} cut off before arrival."
        )
