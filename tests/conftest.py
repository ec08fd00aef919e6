from tests.engine.fixtures import bare_api_server, inside_sandbox, sandbox

__all__ = ["bare_api_server", "inside_sandbox", "sandbox"]
