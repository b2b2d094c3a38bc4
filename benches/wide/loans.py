# ruff: noqa: RUF001
"""A seeded register of loans, as a Russian bank might export it: windows-1251, `;`, quoted text and CRLF."""

from collections.abc import Callable
from datetime import date, timedelta
from pathlib import Path
from random import Random

CHARSET = "windows-1251"
BATCH = 10_000
POOL = 20_000
SYLLABLES = [consonant + vowel for consonant in "бвгдзклмнпрстфхчш" for vowel in "аеиоуя"]
FIRST_NAMES = ["Алексей", "Борис", "Дмитрий", "Иван", "Михаил", "Николай", "Пётр", "Сергей", "Фёдор", "Юрий"]
PATRONYMICS = ["Андреевич", "Васильевич", "Ильич", "Олегович", "Павлович", "Семёнович", "Яковлевич"]

Column = Callable[[int], list[str]]
"""Gives so many values, as the file spells them."""


def quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def columns(random: Random) -> dict[str, Column]:
    """Return the graph's fields after `id`, in its order. All but the sort key draw on pools, which is faster."""

    def pool(make: Callable[[], str], size: int = POOL, empty: float = 0) -> Column:
        values = ["" if random.random() < empty else make() for _ in range(size)]
        return lambda count: random.choices(values, k=count)

    def text(make: Callable[[], str], size: int = POOL, empty: float = 0) -> Column:
        return pool(lambda: quoted(make()), size, empty)

    def one_of(*values: str) -> Column:
        return text(lambda: random.choice(values))

    def whole(most: int, empty: float = 0) -> Column:
        return pool(lambda: str(random.randint(0, most)), empty=empty)

    def money(most: int) -> Column:
        return pool(lambda: f"{random.randrange(most)}.{digits(2)}")

    def day(since: int, until: int, empty: float = 0) -> Column:
        first, days = date(since, 1, 1), (until - since) * 365
        return pool(lambda: f"{first + timedelta(random.randrange(days)):%d.%m.%Y}", empty=empty)

    def digits(count: int) -> str:
        return f"{random.randrange(10**count):0{count}}"

    def word() -> str:
        return "".join(random.choices(SYLLABLES, k=random.randint(2, 4)))

    def words(most: int) -> str:
        return " ".join(word() for _ in range(random.randint(1, most))).capitalize()

    def name() -> str:
        return word().capitalize()

    def person() -> str:
        return f"{name()}нов {random.choice(FIRST_NAMES)} {random.choice(PATRONYMICS)}"

    def company() -> str:
        return f'{random.choice(["ООО", "АО", "ПАО"])} "{name()}"'

    return {
        "customer": lambda count: [quoted(person()) for _ in range(count)],
        "born": day(1950, 2004),
        "birthplace": text(lambda: f"г. {name()}", 1000),
        "passport": text(lambda: f"{digits(4)} {digits(6)}"),
        "issued": day(2004, 2024),
        "issuer": text(lambda: f"ОВД № {digits(2)}, г. {name()}", 2000),
        "phone": text(lambda: f"+7 9{digits(2)} {digits(7)}"),
        "postcode": text(lambda: digits(6)),
        "region": text(lambda: f"{name()}нская обл.", 80),
        "city": text(name, 1000),
        "street": text(lambda: f"ул. {name()}"),
        "house": whole(200),
        "flat": whole(500, empty=0.2),
        "employer": text(company, empty=0.1),
        "position": text(lambda: words(2), 300, empty=0.1),
        "hired": day(2000, 2024, empty=0.1),
        "income": money(400_000),
        "dependants": whole(4),
        "contract": text(lambda: f"КД-{digits(7)}/{digits(2)}"),
        "product": one_of("Ипотека", "Автокредит", "Кредитная карта", "Потребительский"),
        "branch": text(lambda: f"Офис «{name()}»", 400),
        "manager": text(person, 3000),
        "signed": day(2015, 2025),
        "due": day(2025, 2045),
        "closed": day(2025, 2026, empty=0.7),
        "months": whole(360),
        "currency": one_of("RUB", "USD", "EUR", "CNY"),
        "amount": money(9_000_000),
        "rate": money(30),
        "instalment": money(90_000),
        "balance": money(5_000_000),
        "overdue": money(50_000),
        "days_overdue": whole(180),
        "last_paid": day(2024, 2026, empty=0.05),
        "status": one_of("Действует", "Закрыт", "Просрочен", "Продан"),
        "guarantor": text(person, empty=0.7),
        "insurer": text(company, 40, empty=0.4),
        "purpose": text(lambda: words(4)),
        "note": text(lambda: f"{words(6)}; {word()}, {word()}", empty=0.3),
    }


def write_loans(path: Path, rows: int) -> None:
    fields = columns(Random(1251))
    with path.open("w", encoding=CHARSET, newline="\r\n") as file:
        file.write(";".join(["id", *fields]) + "\n")
        for start in range(0, rows, BATCH):
            ids = [str(number + 1) for number in range(start, min(start + BATCH, rows))]
            batch = zip(ids, *(column(len(ids)) for column in fields.values()), strict=True)
            file.writelines(";".join(row) + "\n" for row in batch)
