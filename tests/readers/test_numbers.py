import pytest
from hypothesis import given
from hypothesis import strategies as st

from cosimdb.readers.cells import as_field


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("59.00 USD", 59),
        ("USD 59.00", 59),
        ("59 USD", 59),
        ("JPY 5900", 5900),
        ("1.234,50 EUR", 1234.5),
        ("1 234,50\N{NO-BREAK SPACE}SEK", 1234.5),
        ("CHF 1'234.50", 1234.5),
        ("$1,234.50 CAD", 1234.5),
        ("59.90usd", 59.9),
        ("-5.50 GBP", -5.5),
        ("0.125 USD", 0.125),
        ("499 PHP", 499),
        ("PHP 499.00", 499),
        ("12.50 PEN", 12.5),
    ],
)
def test_a_price_with_a_currency_code_is_a_number(text, number):
    assert as_field(text) == number


@pytest.mark.parametrize(
    "text",
    [
        *("500 GSM", "128 MB", "1.50 GHZ", "2.50 KGS", "0.25 CUP", "2 PEN", "3 all"),
        *("AMD 7950", "PHP 7.4", "LBP 2900", "ISO 9001", "SEK100", "100SEK", "USD 0110"),
        *("1,234 USD", "1.234 EUR", "USD 5 EUR", "5-10 USD", "USD"),
    ],
)
def test_a_measure_a_code_or_a_doubtful_amount_stays_text(text):
    assert as_field(text) == text


@given(st.integers(0, 10**10), st.sampled_from(["{} USD", "EUR {}", "{}GBP"]), st.booleans())
def test_any_amount_with_cents_reads_back(cents, form, with_comma):
    amount = f"{cents / 100:,.2f}"
    if with_comma:
        amount = amount.translate(str.maketrans(",.", ".,"))
    assert as_field(form.format(amount)) == cents / 100
