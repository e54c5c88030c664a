"""Versioned JSON, as carried in std_msgs/String and stored in bags."""

from typing import ClassVar, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, field_validator

from segment_marker.errors import TeleopError

VERSION = 1
MAX_BYTES = 8 << 20

M = TypeVar("M", bound="Message")


class Message(BaseModel):
    """Unknown fields are ignored, so a field can be added without a new version."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    TOPIC: ClassVar[str]
    """Relative to the node's namespace. In a bag it is always under `/`."""

    version: int = VERSION

    @field_validator("version")
    @classmethod
    def _known(cls, version: int) -> int:
        if version > VERSION:
            raise ValueError(f"{version} is newer than {VERSION}; upgrade teleop_recorder")
        return version

    def to_json(self) -> str:
        return self.model_dump_json(exclude_none=True)

    @classmethod
    def from_json(cls: type[M], text: str | bytes) -> M:
        if len(text) > MAX_BYTES:
            raise TeleopError(f"a message on {cls.TOPIC} is over the limit of {MAX_BYTES} bytes")
        try:
            return cls.model_validate_json(text)
        except ValidationError as error:
            first = error.errors()[0]
            where = ".".join(map(str, first["loc"])) or "JSON"
            raise TeleopError(f"bad message on {cls.TOPIC}: {where}: {first['msg']}") from None


class SessionMessage(Message):
    session: str = ""
    """Names one launch, so that two launches on one ROS domain do not obey each other."""

    def is_for(self, session: str) -> bool:
        """A node started on its own has no session, and pairs with any."""
        return not self.session or not session or self.session == session
