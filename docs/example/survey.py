"""Write the files of an invented survey into the folder `survey`. No person gave these answers.

The question is "What is your job?". As in a real survey, some answers are misspelt, some are too
vague to code, and a few were given the wrong code.
"""

import csv
from pathlib import Path
from random import Random

GROUPS = {"1": "Health", "2": "Teaching", "3": "Building", "4": "Food", "5": "Transport"}
# For each code: its name, what people call the job, and what they say that they do.
JOBS = {
    "11": ("Nurses", "nurse|staff nurse|ward sister", "dress wounds|give injections"),
    "12": ("Doctors", "doctor|GP|surgeon", "diagnose illness|prescribe medicine"),
    "13": ("Carers", "carer|care assistant|home help", "wash residents|visit the elderly"),
    "21": ("Primary teachers", "primary teacher|infant teacher", "teach reading|teach year two"),
    "22": ("Secondary teachers", "maths teacher|head of science", "mark exams|teach teenagers"),
    "23": ("Lecturers", "lecturer|professor|tutor", "give seminars|supervise theses"),
    "31": ("Electricians", "electrician|sparky|wireman", "rewire houses|fit sockets"),
    "32": ("Plumbers", "plumber|gas fitter|pipe fitter", "mend leaks|install boilers"),
    "33": ("Carpenters", "carpenter|joiner|chippy", "hang doors|build staircases"),
    "41": ("Cooks", "cook|chef|sous chef", "prepare meals|plan menus"),
    "42": ("Bakers", "baker|pastry maker|confectioner", "make bread|ice cakes"),
    "43": ("Waiters", "waiter|waitress|server", "take orders|clear tables"),
    "51": ("Lorry drivers", "lorry driver|trucker|haulier", "haul freight|deliver pallets"),
    "52": ("Bus drivers", "bus driver|coach driver", "collect fares|drive the school run"),
    "53": ("Taxi drivers", "taxi driver|cabbie|chauffeur", "do airport runs|drive a minicab"),
}
VAGUE = {
    "1": "hospital work|I look after patients",
    "2": "teacher|in education",
    "3": "tradesman|on building sites",
    "4": "catering|restaurant job",
    "5": "driver|on the road",
}
BEFORE = "|||senior|trainee|part-time|self-employed|I am a|agency|relief|qualified|temporary"
AFTER = "||on nights|in town|at weekends|for the council|since May|for a small firm|on shifts"
random = Random(1)


def one_of(choices):
    return random.choice(choices.split("|"))


def answer(code):
    _, titles, duties = JOBS[code]
    title, duty = one_of(titles), f"I {one_of(duties)}"
    job = random.choices([title, f"{title}, {duty}", duty, one_of(VAGUE[code[0]])], [4, 3, 1, 2])[0]
    if random.random() < 0.3:
        slip = random.randrange(len(job))
        job = job[:slip] + job[slip + 1 :]
    before = "" if job.startswith("I ") else one_of(BEFORE)
    return f"{before} {job} {one_of(AFTER)}".strip()


def answers(first_id, count, miscoded=0.0):
    for id in range(first_id, first_id + count):
        code, other = random.choices(list(JOBS), k=2)
        yield id, answer(code), other if random.random() < miscoded else code


def write(name, header, rows):
    Path("survey").mkdir(exist_ok=True)
    with Path("survey", name).open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *rows])


codes = [(code, "", name) for code, name in GROUPS.items()]
codes += [(code, code[0], job[0]) for code, job in JOBS.items()]
write("codes.csv", ["id", "parent", "name"], codes)
write("coded.csv", ["id", "answer", "code"], answers(10001, 3000, miscoded=0.01))
write("checked.csv", ["id", "answer", "code"], answers(20001, 600))
write("today.csv", ["id", "answer"], (row[:2] for row in answers(30001, 200)))
rules = [
    ("always", "31", "sparky", ""),
    ("always", "53", "", "chauffeur"),
    ("only", "2", "", "teach"),
    ("never", "Nurses", "", "driver"),
]
write("rules.csv", ["rule", "category", "text", "contains"], rules)
