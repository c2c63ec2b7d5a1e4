"""The `search_docs` tool: the hits in the operator's documents and this chat's files, and nothing else of them."""

from gateway.domain.entry import FILES
from workers.documents.search import search
from workers.tools.rights import is_open
from workers.tools.tool import Arguments, Result, Scope, Tool

MOST_TOKENS = 1500


class SearchDocs(Arguments):
    query: str


async def search_docs(scope: Scope, arguments: SearchDocs) -> Result:
    library = is_open(scope, scope.runtime.config.settings.documents.chats)
    budget = min(MOST_TOKENS, scope.page_tokens)
    hits = await search(scope.runtime.db, scope.session.id, arguments.query, library, budget)
    if hits is None:
        return Result("No documents are open to this chat.")
    return Result(hits or "Nothing found. Try other words.", sources=(FILES,))


TOOL = Tool("search_docs", "Search documents and this chat's files by keywords.", SearchDocs, search_docs, priority=3)
