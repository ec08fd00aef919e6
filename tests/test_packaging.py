import json
from importlib.resources import files


def test_pulumi_is_told_that_there_is_no_plugin_to_download():
    """It takes any other package named `pulumi-*` for the SDK of a plugin."""
    marker = files("pulumi_kops") / "pulumi-plugin.json"

    assert json.loads(marker.read_text()) == {"resource": False}
