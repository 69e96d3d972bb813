"""What a server says of its streams."""

from tests.servers import stream_path


def read(server, name, route=""):
    return server.http.get(stream_path(name, route)).raise_for_status().json()


def names(server, search):
    streams = server.http.get("/v1/streams", params={"search": search}).json()["streams"]
    return [stream["name"] for stream in streams]


def incidents(server, name):
    return server.http.get("/v1/incidents", params={"stream": name}).json()["incidents"]


def column(server, name, field="value"):
    return read(server, name, "/history")["columns"].get(field, [])


def is_counter(server, name):
    return read(server, name)["fields"]["value"]["type"] == "counter"
