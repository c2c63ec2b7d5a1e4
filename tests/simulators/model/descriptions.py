"""What each kind of server says of its models."""

from aiohttp import web

OWNERS = {"llama.cpp": "llamacpp", "ollama": "library", "vllm": "vllm", "gemini": "google"}


class Descriptions:
    def __init__(self, sim):
        self.sim = sim
        self._loaded = set()

    def routes(self):
        routes = [web.get("/v1/models", self.listing), web.get("/v1/models/{name:.+}", self.one)]
        if self.sim.flavour == "llama.cpp":
            routes.append(web.get("/props", self.properties))
        if self.sim.flavour == "ollama":
            routes += [web.get("/api/ps", self.running), web.post("/api/generate", self.load)]
        return routes

    async def listing(self, http):
        return web.json_response({"object": "list", "data": [self._entry(name) for name in self.sim.models]})

    async def one(self, http):
        name, sim = http.match_info["name"], self.sim
        if "anthropic-version" not in http.headers:
            return web.json_response(self._entry(name))
        window = sim.window_of(name) if sim.states_window else None
        return web.json_response(
            {"type": "model", "id": name, "max_input_tokens": window, "max_tokens": sim.max_output}
        )

    async def properties(self, http):
        return web.json_response({"default_generation_settings": {"n_ctx": self.sim.window}})

    async def running(self, http):
        models = [{"name": name if ":" in name else f"{name}:latest"} for name in self._loaded]
        if self.sim.states_window:
            for model, name in zip(models, self._loaded, strict=True):
                model["context_length"] = self.sim.window_of(name)
        return web.json_response({"models": models})

    async def load(self, http):
        self._loaded.add((await http.json())["model"])
        return web.json_response({"response": "", "done": True, "done_reason": "load"})

    def _entry(self, name):
        sim, window = self.sim, self.sim.window_of(name)
        entry = {"id": name, "object": "model", "created": 0, "owned_by": OWNERS.get(sim.flavour, "simulator")}
        if sim.flavour == "llama.cpp":
            entry["meta"] = {"n_ctx_train": window * 4} | ({"n_ctx": window} if sim.states_window else {})
        elif sim.states_window and sim.flavour == "vllm":
            entry["max_model_len"] = window
        elif sim.states_window and sim.flavour in ("generic", "openrouter"):
            entry |= {"context_length": window, "top_provider": {"max_completion_tokens": sim.max_output}}
        return entry
