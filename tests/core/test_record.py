import pytest

from fogplan_core.record import Record


class Point(Record):
    x: int
    y: int


class Voxel(Point):
    z: int


def test_a_record_refuses_an_unknown_keyword():
    with pytest.raises(AttributeError, match="height"):
        Point(x=1, height=2)


def test_a_record_refuses_an_unknown_attribute():
    with pytest.raises(AttributeError, match="height"):
        Voxel().height = 2


def test_a_subclass_begins_with_the_fields_of_its_base():
    point = Point.from_buffer(Voxel(x=1, y=20, z=300))
    assert (point.x, point.y, Voxel.offset_of("z")) == (1, 20, Point.size())
