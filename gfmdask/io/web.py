"""Sessions with web servers that ask again when a server is busy."""

import asyncio
from typing import Any

import aiohttp

_BUSY = frozenset({429, 500, 502, 503, 504})
_WAITS = (0.25, 0.5, 1, 2, 4)  # Seconds before each new try.


async def patient_session(**options: Any) -> aiohttp.ClientSession:
    return aiohttp.ClientSession(middlewares=[_retry], **options)


async def _retry(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    for wait in _WAITS:
        response = await send(request)
        if response.status not in _BUSY:
            return response
        response.release()
        await asyncio.sleep(wait)
    return await send(request)
