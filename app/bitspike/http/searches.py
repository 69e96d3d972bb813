"""The query parameters by which routes pick streams."""

from typing import Annotated

from fastapi import Depends, Query

from bitspike.service.search import Search


async def _search_of(
    search: Annotated[
        str, Query(max_length=1024, description="Words, globs, `label=value`, or selectors.")
    ] = "",
    match: Annotated[
        str | None, Query(max_length=1024, description='A pattern, as `http_*{job="api"}`.')
    ] = None,
) -> Search:
    return Search(search, match)


SearchOf = Annotated[Search, Depends(_search_of)]
