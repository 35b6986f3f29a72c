"""Views that no stored text can break, and that name a metric which has parameters."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"

HIGH, LOW = r"\\ud[89ab]..", r"\\ud[c-f].."
NOT_TEXT = rf"\\u0000|{HIGH}(?!{LOW})|(?<!{HIGH}){LOW}"


def _literal(text: str) -> str:
    return "E'" + text.replace("\\", "\\\\") + "'"


def _readable(column: str) -> str:
    """The column's JSON, with U+FFFD for each NUL and each half of a surrogate pair.

    Postgres stores these escapes, but then refuses to read any part of the document.
    """
    slashes, slash, mark, suspect, not_text = map(
        _literal, (r"\\", r"\u005c", r"\\ufffd", r"\\u(0000|d[89a-f])", NOT_TEXT)
    )
    # With escaped backslashes out of the way, each that is left begins an escape.
    plain = f"replace({column}::text, {slashes}, {slash})"
    mended = f"regexp_replace({plain}, {not_text}, {mark}, 'gi')"
    return f"(CASE WHEN {column}::text ~* {suspect} THEN {mended} ELSE {column}::text END)::json"


# Each has the columns that it had. Replacing a view keeps its grants.
VIEWS = {
    "report_jobs": f"""
        SELECT j.id AS job_id, j.project, j.status,
               ({_readable("j.request")} -> 'labels')::jsonb AS labels,
               s.id AS schedule_id, h.gate_passed, {_readable("j.error")} ->> 'code' AS error_code,
               n.sha256 AS dataset_sha256, n.rows AS dataset_rows,
               j.created_at, j.started_at, j.finished_at,
               h.findings::jsonb AS findings
        FROM jobs j
        LEFT JOIN history h ON h.job = j.seq
        LEFT JOIN datasets d ON d.seq = j.dataset
        LEFT JOIN snapshots n ON n.key = d.snapshot
        LEFT JOIN schedule_runs r ON r.job = j.seq
        LEFT JOIN schedules s ON s.seq = r.schedule
    """,
    "report_scores": f"""
        SELECT j.id AS job_id, j.project, j.finished_at, {_readable("h.labels")}::jsonb AS labels,
               s.model, s.metric, s.value, s.low, s.high, s.baseline, s.rank, h.gate_passed,
               s.final_test, s.final_test_low, s.final_test_high,
               s.selected, s.selected_low, s.selected_high,
               h.status, h.error_code, h.schedule_id, h.findings::jsonb AS findings
        FROM scores s
        JOIN history h ON h.job = s.job
        JOIN jobs j ON j.seq = s.job
    """,
    "report_folds": f"""
        SELECT j.id AS job_id, j.project, r.name AS model, f.fold,
               coalesce(m.metric ->> 'name', m.metric #>> '{{}}') AS metric,
               (f.scores ->> (m.place::integer - 1))::double precision AS value,
               f.n_train, f.n_test, f.fit_seconds
        FROM jobs j
        CROSS JOIN json_array_elements({_readable("j.request")} -> 'metrics')
            WITH ORDINALITY AS m (metric, place)
        JOIN results r ON r.job = j.seq
        JOIN folds f ON f.job = r.job AND f.model = r.model
    """,
}


def upgrade() -> None:
    connection = op.get_bind()
    if connection.dialect.name == "postgresql":
        for name, query in VIEWS.items():
            connection.execute(sa.text(f"CREATE OR REPLACE VIEW {name} AS {query}"))
