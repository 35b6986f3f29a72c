import json

import pytest

from tenfold_service.api import pages


@pytest.mark.parametrize(
    ("limit", "page_bytes", "count", "cursor"),
    [(7, 999, 7, "7"), (10, 999, 10, None), (99, 999, 10, None), (99, 4, 6, "6")],
)
def test_a_page_ends_at_its_limit_or_its_bytes(monkeypatch, limit, page_bytes, count, cursor):
    def digits(_deployment, _project, most, after):
        end = min(int(after or 0) + most, 10)
        return [b"%d" % at for at in range(int(after or 0), end)], str(end) if end < 10 else None

    monkeypatch.setattr(pages, "PAGE_BYTES", page_bytes)
    page = json.loads(pages.bounded_page(None, "", digits, limit, None, 3).body)
    assert page == {"items": list(range(count)), "next_cursor": cursor}
