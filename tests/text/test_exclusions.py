"""What a name or a description excludes."""

import re

import pytest

from cosimdb.text.exclusions import without_exclusions


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("Fruit (except Melon) Farming", "Fruit Farming"),
        ("Fruit (except melons (fresh)) and nuts", "Fruit and nuts"),
        ("Fruit [excl. melons] and nuts", "Fruit and nuts"),
        ("Fruit (fresh, except melons) and nuts", "Fruit fresh and nuts"),
        ("Fruit (Excludes Melons)", "Fruit"),
        ("Fruit (except melons", "Fruit"),
        ("Pickers, Except Melon, Lemon, and Lime", "Pickers"),
        ("Fruit excl. melons", "Fruit"),
        ("Fruit—except melons", "Fruit"),
        ("Excluding melons", ""),
        ("Fruit. Exclusions: melons", "Fruit"),
        ("Fruit, excluding melons of 0807.1 n.e.c. in 0807; nuts", "Fruit nuts"),
        ("Fruit other than melons. Also nuts.", "Fruit Also nuts"),
        ("Fruit, not including melons\nNuts", "Fruit Nuts"),
        ("Fruit but not melons", "Fruit"),
        ("Fruit with the exception of melons", "Fruit"),
        ("Fruit. It does not include melons.", "Fruit It"),
        ("Food, except drink > Fruit", "Food Fruit"),
        ("Excludes melons. Has nuts.", "Has nuts"),
        ("Fruit. Excludes: melons; lemons. Limes.", "Fruit"),
        ("Fruit\nThis class excludes:\n- melons\n- limes\n\nNuts", "Fruit This class Nuts"),
        ("Exclusions: melons Includes: nuts", "Includes nuts"),
        ("Not included: melons", ""),
        ("Obst (ohne Melonen)", "Obst"),
        ("Obst, außer Melonen", "Obst"),
        ("Obst ausgenommen Melonen", "Obst"),
        ("Obst mit Ausnahme von Melonen", "Obst"),
        ("Obst. Diese Klasse umfasst nicht: Melonen", "Obst Diese Klasse"),
        ("Fruits, à l’exception des melons", "Fruits"),
        ("Fruits sauf melons", "Fruits"),
        ("Fruits autres que melons", "Fruits"),
        ("Fruits (hors melons)", "Fruits"),
        ("Frutas, excepto melones", "Frutas"),
        ("Frutas (salvo melones)", "Frutas"),
    ],
)
def test_an_exclusion_goes_and_the_rest_stays(text, kept):
    assert re.findall(r"\w+", without_exclusions(text)) == kept.split()


@pytest.mark.parametrize(
    "text",
    [
        "Exception handling",
        "Education of exceptional children",
        "Except clauses",
        "The try/except statement",
        "Socially excluded people",
        "Social exclusion",
        "Social exclusion: poverty",
        "Fruit, including but not restricted to melons",
        "Exclusive economic zones",
        "Fruit, including but not limited to melons",
        "Fruit (with or without stones)",
        "Fruit, not elsewhere classified",
        "Sessel ohne Armlehnen",
        "Verpflegung außer Haus",
        "Cold hors d'oeuvres",
    ],
)
def test_a_name_that_excludes_nothing_stays_whole(text):
    assert without_exclusions(text) == text
