"""What a script may know of its model."""

from __future__ import annotations

from dataclasses import dataclass

from lineal.hooks.channel import Header


@dataclass
class DataSource:
    type: str | None
    db: str | None
    file: str | None


@dataclass
class ModelObjectField:
    name: str
    model_name: str
    simple_type: str | None


@dataclass
class ModelCalcField(ModelObjectField):
    expression: str


@dataclass
class ModelObject:
    name: str
    model_name: str
    type: str
    sql_text: str | None
    data_source: DataSource | None
    fields: list[ModelObjectField]
    childs: list[ModelObject]

    @property
    def sql_test(self) -> str | None:
        """The spelling in the manual of the original API."""
        return self.sql_text


@dataclass
class Model:
    id: int
    name: str
    schedule: str | None
    objects: list[ModelObject]
    fields: list[ModelCalcField]


def describe_model(model: Header) -> Model:
    objects = [_describe_object(each) for each in model["objects"]]
    fields = [
        ModelCalcField(field["name"], field["model_name"], field.get("simple_type"), field["expression"])
        for field in model["fields"]
    ]
    return Model(model["id"], model["name"], model.get("schedule"), objects, fields)


def _describe_object(given: Header) -> ModelObject:
    source = given.get("data_source")
    return ModelObject(
        name=given["name"],
        model_name=given["model_name"],
        type=given["type"],
        sql_text=given.get("sql_text"),
        data_source=None if source is None else DataSource(source.get("type"), source.get("db"), source.get("file")),
        fields=[
            ModelObjectField(each["name"], each["model_name"], each.get("simple_type")) for each in given["fields"]
        ],
        childs=[_describe_object(child) for child in given["childs"]],
    )
