"""Holds the fake GitHub to GitHub's OpenAPI description, with Prism as a proxy in front of it.

Prism checks each request and each answer. It wants every required field, so those that the fake
leaves out are filled in from the description. It lets through names that the description does not
know, so those are caught here.
"""

import contextlib
import json
import os
import re
from pathlib import Path

from fake_github import ROUTES
from tools import free_port, service, tool

BLANKS = {"string": "x", "integer": 1, "number": 1, "boolean": False, "array": []}
FORMATS = {
    "uri": "http://127.0.0.1/",
    "uri-template": "http://127.0.0.1/",
    "date-time": "2025-03-09T13:00:00Z",
    "email": "someone@example.org",
}


def trimmed_description():
    """The fake's operations, and what they refer to."""
    path = Path(os.environ["NODE_PATH"], "@octokit/openapi/generated/api.github.com.json")
    whole = json.loads(path.read_text())
    paths, components = {}, {}
    for method, template, _, _ in ROUTES:
        if not template.startswith("/blobs/"):
            operation = whole["paths"][template][method.lower()]
            paths.setdefault(template, {})[method.lower()] = operation
    pending = [paths]
    while pending:
        for kind, name in re.findall(r'"#/components/(\w+)/([^"]+)"', json.dumps(pending.pop())):
            if name not in components.setdefault(kind, {}):
                components[kind][name] = whole["components"][kind][name]
                pending.append(components[kind][name])
    # Its text says that this takes a range, such as >=DATE, and its schema allows only a date.
    del components["parameters"]["created"]["schema"]["format"]
    # Prism takes the first path that fits, and `comments` would fit an issue's number.
    paths = dict(sorted(paths.items(), key=lambda item: item[0].count("{")))
    head = {key: whole[key] for key in ("openapi", "info")}
    return head | {"paths": paths, "components": components}


class Contract:
    def __init__(self):
        self.description = trimmed_description()
        self.unknown, self.used = [], set()

    def resolve(self, node):
        while "$ref" in node:
            kind, name = node["$ref"].split("/")[2:]
            node = self.description["components"][kind][name]
        return node

    def choose(self, schema, value):
        """Of a schema's alternatives, the first that knows most of the value's fields."""
        schema = self.resolve(schema)
        if "allOf" in schema:
            parts = [self.choose(part, value) for part in schema["allOf"]]
            properties = {k: v for part in parts for k, v in part.get("properties", {}).items()}
            required = [name for part in parts for name in part.get("required", ())]
            return {"properties": properties, "required": required}
        options = [self.resolve(s) for s in schema.get("oneOf", schema.get("anyOf", []))]
        if not options or "properties" in schema:
            return schema
        fields = set(value) if isinstance(value, dict) else set()
        return max(options, key=lambda option: len(fields & set(option.get("properties", ()))))

    def fill(self, schema, value, where):
        schema = self.choose(schema, value)
        if isinstance(value, list):
            return [self.fill(schema["items"], item, where) for item in value]
        if not isinstance(value, dict):
            return value
        known = schema.get("properties", {})
        self.unknown += [f"{where}.{name}" for name in value if name not in known]
        blanks = {name: self.blank(known.get(name, {})) for name in schema.get("required", ())}
        given = {k: self.fill(known[k], v, f"{where}.{k}") for k, v in value.items() if k in known}
        return blanks | given

    def blank(self, schema):
        schema = self.choose(schema, None)
        if "enum" in schema:
            return schema["enum"][0]
        if schema.get("nullable"):
            return None
        if schema.get("type", "object") == "object":
            return self.fill(schema, {}, "")
        if schema["type"] == "string":
            return FORMATS.get(schema.get("format"), "x")
        return BLANKS[schema["type"]]

    def complete(self, request, template, status, body):
        if template.startswith("/blobs/"):
            return body
        self.used.add((request.method, template))
        operation = self.description["paths"][template][request.method.lower()]
        names = {self.resolve(parameter)["name"] for parameter in operation.get("parameters", ())}
        self.unknown += [f"{template}?{name}" for name in request.query if name not in names]
        if request.body is not None:
            schema = operation["requestBody"]["content"]["application/json"]["schema"]
            self.fill(schema, request.body, f"the request to {template}")
        if body is None or status >= 300:
            return body
        answer = self.resolve(operation["responses"][str(status)])
        return self.fill(answer["content"]["application/json"]["schema"], body, template)


@contextlib.contextmanager
def prism(github, folder):
    """Yields the contract, the proxy's address and its log."""
    contract, port = Contract(), free_port()
    github.complete = contract.complete
    description, log = folder / "github.json", folder / "prism.log"
    description.write_text(json.dumps(contract.description))
    command = [tool("prism"), "proxy", "-h", "127.0.0.1", "-p", str(port), "--errors"]
    with service([*command, description, github.url], port, log):
        yield contract, f"http://127.0.0.1:{port}", log
