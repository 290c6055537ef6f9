"""The API on a loopback port, with its models in this process instead of on Ray."""

import contextlib
import threading

import httpx2
import openai
import uvicorn

from amended.serving.api import create_api
from amended.serving.turns import Turns
from tests.servers import free_port, wait_until

TOKEN = "a-token-for-tests"


class Client(httpx2.Client):
    def __init__(self, url, token=TOKEN):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        limits = httpx2.Limits(max_connections=None)
        super().__init__(base_url=url, headers=headers, timeout=120, limits=limits, trust_env=False)
        self.url, self.token = url, token

    def openai(self):
        return openai.OpenAI(base_url=f"{self.url}/v1", api_key=self.token, max_retries=0)

    def ask(self, route, **body):
        response = self.post(f"/v1/{route}", json=body)
        assert response.status_code == 200, response.text
        return response.json()


class InProcess:
    def __init__(self, service):
        self.service, self.turns = service, Turns()

    async def answer(self, request):
        (reply,) = await self.turns.run(self.service.answer, [request])
        if isinstance(reply, Exception):
            raise reply
        return reply

    def stream(self, request):
        return self.turns.iterate(self.service.stream(request))

    async def status(self):
        return self.service.status

    async def check(self):
        pass


@contextlib.contextmanager
def hosted(space=None, language_model=None, digest=None, port=None):
    backends = [service and InProcess(service) for service in (space, language_model)]
    port = port or free_port()
    config = uvicorn.Config(create_api(*backends, digest), port=port, log_config=None)
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, daemon=True)
    thread.start()
    wait_until(lambda: server.started, seconds=30)
    try:
        with Client(f"http://127.0.0.1:{port}", digest and TOKEN) as client:
            yield client
    finally:
        server.should_exit = True
        thread.join()


def refusal(response, status=400):
    """The message of an error of OpenAI's shape."""
    assert response.status_code == status, response.text
    return response.json()["error"]["message"]
