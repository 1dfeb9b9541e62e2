import csv
import io

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from graticule_domain.facts import Facts
from tests.support.layouts import laid_out

IMAGES = ["run/images/a.png", "run/images/B.tif"]
CLEAN = "file,label,specimen,um_per_px,etch\nimages/a.png,Perlit ä,12,0.25,nital\nimages/B.tif,network,S2,,\n"
FACTS = [Facts("Perlit ä", "12", 0.25, None, {"etch": "nital"}), Facts("network", "S2")]


def read(table, images=IMAGES, name="run/labels.csv"):
    images, problems = laid_out({name: table}, images, "classification")
    return [image.facts for image in images], problems


FORMS = {
    "clean": CLEAN,
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace("0.25", "0,25"),
    "tabs": CLEAN.replace(",", "\t"),
    "BOM and CRLF": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "a title and blank rows": "Labels, March\n\n" + CLEAN.replace("\nimages/B", "\n,,,,\n\nimages/B"),
    "other headers": CLEAN.replace("file,label,specimen,um_per_px", " File Name ,CLASS,Group,µm per px"),
    "a wrapped cell and a stray NUL": CLEAN.replace("Perlit ä", '"Perlit\nä\0"'),
    "no folder": CLEAN.replace("images/", ""),
    "no extension, other case": CLEAN.replace("images/a.png", "A").replace("B.tif", "b"),
    "a Windows path": CLEAN.replace("images/", "C:\\Users\\lab\\fields\\"),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_table_as_people_save_it_reads_like_a_clean_one(form):
    assert read(FORMS[form]) == (FACTS, "")


def test_a_spreadsheet_reads_like_a_clean_table():
    book = openpyxl.Workbook()
    sheet = book.create_sheet("Labels")
    for row in csv.reader(CLEAN.splitlines()):
        sheet.append([float(cell) if cell[:1].isdigit() else cell for cell in row])
    book.save(stream := io.BytesIO())
    assert read(stream.getvalue(), name="run/labels.xlsx") == (FACTS, "")


def test_a_merged_cell_belongs_to_each_of_its_rows():
    book = openpyxl.Workbook()
    for row in (["file", "label", "specimen"], ["a", "x", "S1"], ["B", "x"]):
        book.active.append(row)
    book.active.merge_cells("C2:C3")
    book.save(stream := io.BytesIO())
    assert read(stream.getvalue(), name="run/labels.xlsx") == ([Facts("x", "S1")] * 2, "")


@pytest.mark.parametrize(
    ("table", "images", "cause"),
    [
        ("file,label\na.png,x", ["1/a.png", "2/a.png"], "'a.png' could be 1/a.png or 2/a.png"),
        ("file,label\n3/a.png,x", ["1/a.png"], "No image is named '3/a.png'"),
        ("file,label\na.png,x\na.png,y\na.png,x", ["a.png"], "another label in row 2"),
        ("file,um_per_px,label\na.png,0,5,x", ["a.png"], "more cells than the header"),
        ("name,label\na.png,x", ["x/a.png"], "no header with a 'file' column"),
    ],
)
def test_a_doubtful_row_is_reported_and_never_guessed(table, images, cause):
    facts, problems = read(table, images, "labels.csv")
    assert cause in problems
    assert not any(each.label for each in facts)


@pytest.mark.parametrize(
    ("label", "encoding"),
    [("sphéroïdite", "cp1252"), ("ação", "cp1252"), ("перлит", "cp1251"), ("珠光体", "gbk"), ("パーライト", "cp932")],
)
def test_a_short_table_in_a_windows_code_page_keeps_its_names(label, encoding):
    assert read(f"file,label\na.png,{label}".encode(encoding), ["a.png"]) == ([Facts(label)], "")


def test_placeholders_are_not_names():
    assert read("file,label,specimen,um_per_px\na.png,#N/A,n/a,NA", ["a.png"]) == ([Facts()], "")


def test_a_sheet_with_one_far_cell_is_refused_before_it_fills_the_memory():
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = "file"
    book.save(stream := io.BytesIO())
    assert "cells, the limit" in read(stream.getvalue(), name="labels.xlsx")[1]


def test_a_bad_scale_or_split_keeps_the_label():
    facts, problems = read("file,label,um_per_px,split\na.png,x,-1,holdout", ["a.png"])
    assert facts == [Facts("x")]
    assert "'-1' is not a positive number" in problems
    assert "'holdout'" in problems


@pytest.mark.parametrize(
    ("images", "expected"),
    [
        (["w/x/a/1.png", "w/x/b/2.png", "w/x/3.png"], [("a", None), ("b", None), ("", None)]),
        (["Train/a/1.png", "valid/a/2.png", "test/b/3.png"], [("a", "train"), ("a", "val"), ("b", "test")]),
        (["a/train/1.png", "b/test/2.png"], [("a", "train"), ("b", "test")]),
        (["Ferrite/1.png", "ferrite /2.png", "Ferrite/3.png"], [("Ferrite", None)] * 3),
        (["a/images/1.png", "b/images/2.png"], [("a", None), ("b", None)]),
        (["run/images/1.png"], [("", None)]),
        (["test/a/1.png", "test/b/2.png"], [("a", None), ("b", None)]),
    ],
)
def test_folders_give_classes_and_splits(images, expected):
    assert [(each.facts.label, each.facts.subset) for each in laid_out({}, images, "classification")[0]] == expected


@given(
    st.binary(max_size=60) | st.text(',;"\n\r\0a.png1x', max_size=60).map(lambda text: f"label,file,um_per_px\n{text}")
)
def test_any_bytes_give_facts_for_every_image(table):
    for name in ("labels.csv", "labels.xlsx"):
        assert len(read(table, ["a.png"], name)[0]) == 1
