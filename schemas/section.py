"""What every table of the spec has in common."""

from typing import Any

from pydantic import BaseModel, ConfigDict, model_validator

from foldwise.schemas.errors import suggest


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, serialize_by_alias=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        keys = [field.alias or name for name, field in cls.model_fields.items()]
        for key in given if isinstance(given, dict) else ():
            if key in keys:
                continue
            for name, field in cls.model_fields.items():
                if key in getattr(type(field.default), "model_fields", ()):
                    raise ValueError(f'"{key}" belongs under [{name}], as {name}.{key}.')
            hint = f" An estimator's parameter goes in params = {{ {key} = ... }}." * ("params" in keys)
            raise ValueError(f'there is no key "{key}". {suggest(str(key), keys)}{hint}')
        return given
