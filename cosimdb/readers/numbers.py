"""Read the numbers and prices that people and shops write in a cell."""

import re

_NUMBER = (
    r"[$€£¥]? ?"
    r"(?!-?[1-9]\d{0,2},\d{3}\b(?![.,]))"  # 1,234 may be a thousand, or a little over one
    r"(?P<whole>-?(?:0|[1-9]\d{0,14}|[1-9]\d{0,2}(?:[%(thousands)s]\d{3}){1,4}))"
    r"(?:%(point)s(?P<fraction>\d+))?"
    r"(?P<exponent>[eE][-+]\d\d)?"
    r" ?[$€£¥]?"
)
_NUMBER_FORMS = (
    re.compile(_NUMBER % {"thousands": ", '", "point": r"\."}, re.ASCII),
    re.compile(_NUMBER % {"thousands": ". ", "point": ","}, re.ASCII),
)

_CURRENCIES = """
    AED AFN ALL AMD ANG AOA ARS AUD AWG AZN BAM BBD BDT BGN BHD BIF BMD BND BOB BRL BSD BTN BWP BYN
    BZD CAD CDF CHF CLP CNY COP CRC CVE CZK DJF DKK DOP DZD EGP ERN ETB EUR FJD FKP GBP GEL GHS GIP
    GMD GNF GTQ GYD HKD HNL HRK HTG HUF IDR ILS INR IQD IRR ISK JMD JOD JPY KES KHR KMF KPW KRW KWD
    KYD KZT LAK LBP LKR LRD LSL LYD MAD MDL MGA MKD MMK MNT MOP MRU MUR MVR MWK MXN MYR MZN NAD NGN
    NIO NOK NPR NZD OMR PAB PEN PGK PHP PKR PLN PYG QAR RON RSD RUB RWF SAR SBD SCR SDG SEK SGD SHP
    SLE SOS SRD SSP STN SYP SZL THB TJS TMT TND TOP TRY TTD TWD TZS UAH UGX USD UYU UZS VES VND VUV
    WST XAF XCD XCG XOF XPF YER ZAR ZMW ZWG
"""
"""ISO 4217's codes, without KGS and CUP, which far more often mean kilograms and cups."""
_CODES = frozenset(_CURRENCIES.split())
_SPACED_CODES = {
    *(f"{code} " for code in _CODES - {"ALL", "AMD", "CAD", "LBP", "PHP", "TOP"}),
    *(f" {code}" for code in _CODES - {"ALL", "GEL", "MOP", "PEN", "TOP"}),
}
"""The codes that make a price of any number after or before them. "AMD 7950" and "2 PEN" are no
prices, so those codes need an amount with cents."""
_PRICE = re.compile(r"(?P<before>[A-Za-z]{3} ?)?(?P<amount>[^A-Za-z]+?)(?P<after> ?[A-Za-z]{3})?")
_ENDS_IN_CENTS = re.compile(r"[.,]\d\d$")
_MAY_BE_THOUSANDS = re.compile(r"\D*[1-9]\d{0,2}\.\d{3}")


def parse_number(text: str) -> float | None:
    """Return the number or the price that a text is written as, or None if it is neither.

    >>> [parse_number(text) for text in ("$1,234.5", "59.00 USD", "USD 59", "1.234,50 EUR")]
    [1234.5, 59.0, 59, 1234.5]
    >>> [parse_number(text) for text in ("0110", "1,234", "500 GSM", "AMD 7950", "SEK100")]
    [None, None, None, None, None]
    """
    text = _without_currency_code(" ".join(text.split()))
    for form in _NUMBER_FORMS:
        if match := form.fullmatch(text):
            whole, fraction, exponent = match.groups("")
            whole = re.sub(r"[,. ']", "", whole)
            return float(f"{whole}.{fraction}{exponent}") if fraction or exponent else int(whole)
    return None


def _without_currency_code(text: str) -> str:
    """Return the amount of a price that has a currency's code, and any other text as it is."""
    match = _PRICE.fullmatch(text)
    if not match or bool(match["before"]) == bool(match["after"]):
        return text
    code = match["before"] or match["after"]
    amount = match["amount"]
    if _ENDS_IN_CENTS.search(amount):
        is_price = code.strip().upper() in _CODES
    else:
        is_price = code in _SPACED_CODES and not _MAY_BE_THOUSANDS.fullmatch(amount)
    return amount if is_price else text
