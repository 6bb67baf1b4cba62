"""Editable installs need a folder named foldwise, so link the package's parts into one."""

import shutil
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class LinkPackage(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, object]) -> None:
        if version != "editable":
            return
        package = Path(self.root, ".editable", "foldwise")
        shutil.rmtree(package, ignore_errors=True)
        package.mkdir(parents=True)
        for part in self.build_config.target_config["only-include"]:
            (package / part).symlink_to(Path("..", "..", part))
