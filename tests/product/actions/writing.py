"""Saves, appends, overwrites, restores and jobs."""
import checks
import model
from actions import action
from baseline import EVERY_VERSION, Seen, Verdict, output_is_stale
from folder import SMALL
from model import require

MERGES = "--append", "--overwrite-partitions"


def publish(world, words, content, finds, reuses=(), verdict=Verdict(), is_edit=False, **how):
    """Runs a command that is to make a version of `content`.

    `reuses` has the versions whose bytes the command cannot get from anywhere else. `verdict`
    says whether the command is stale, and `is_edit` whether its source was loaded.
    """
    home, damage = world.home, world.damage
    old, latest = home.state, home.state.latest()
    tag = words[words.index("--tag") + 1] if "--tag" in words else None
    is_stuck = checks.tag_is_stuck(home, tag)
    is_going = tag and latest in checks.held_names(home, ".remove")
    result = world.run_or_cut(home, *words, **how)
    result.explain({6: damage.near(home, *reuses), 4: verdict.may or is_stuck})
    if result.ok and "damaged" in result.stderr and not reuses and old.versions:
        damage.report(home, latest)

    seen = checks.observe(world, home)
    name = max(set(seen.versions) - set(old.versions), default=None)
    require(not (verdict.must and (name or result.ok)), "a save that undoes work was not refused")
    if name and name > (latest or ""):
        is_edit &= content != old.versions.get(latest)
        # A rollback has itself undone the edits that came after its version.
        built_on = reuses[0] if words[0] == "restore" else latest
        home.last_edit[name] = name if is_edit else home.last_edit.get(built_on, "")
    may_stand = ("--if-changed" in words and "--rewrite" not in words
                 and old.versions.get(latest) == content)
    if result.ok:
        require(name or may_stand, "exit 0, but there is no new version")
        require(not (name and may_stand) or "--layout" in words or is_going
                or damage.near(home, latest),
                "--if-changed made a version, though nothing has changed")
        require(result.lines() == [name or latest], f"it did not print {name or latest}")
    if name and (words[0] == "restore" or "--version" not in words):
        require(name > (latest or ""), f"{name} is not the latest")

    goal = old.copy()
    if name or may_stand:
        if result.ok or result.cut_short:
            goal.versions[name or latest] = content
            if tag:
                goal.tags[tag] = name or latest
    checks.arrives(world, home, goal, goal.tags if result.cut_short else (), seen)
    if "--rewrite" in words or words[0] == "save" and "--checksum" in words:
        finds = model.looks_at_bytes
    if name or result.ok:
        checks.is_sound(world, home, name or latest, finds if name else strictest(finds))
    return result


def strictest(finds):
    """--if-changed is no more trusting than a save."""
    return lambda rot: finds(rot) or model.looks_at_sizes(rot)


def options(world):
    return world.layout_options() + world.tag_options() + world.secret_options()


def save(world, source, content, stdin=None, layout=None):
    words = ["save", world.home.url, source, *(layout or options(world)),
             *world.maybe(0.15, "--checksum")]
    words += (world.maybe(0.3, "--if-changed")
              or world.maybe(0.15, "--version", world.unused_past_name()))
    home, seen = world.home, world.work.seen
    verdict = Verdict()
    if "--version" not in words or words[-1] > (home.state.latest() or ""):
        verdict = output_is_stale(seen.get(source), home, content)
    before = set(home.state.versions)
    result = publish(world, words, content, model.looks_at_sizes, verdict=verdict, stdin=stdin)
    if result.status == 4 and world.chance(0.7):
        result = publish(world, [*words, "--force"], content, model.looks_at_sizes)

    name = max(set(home.state.versions) - before, default=result.ok and home.state.latest())
    if not name or stdin:
        return
    if name != home.state.latest() and source in seen:
        if seen[source].perhaps == EVERY_VERSION:
            seen[source].surely = min(name, seen[source].surely)
    elif result.ok:
        seen[source] = Seen(name, name)
    elif source in seen:
        seen[source].perhaps = max(name, seen[source].perhaps)
    else:
        seen[source] = Seen(name, EVERY_VERSION)


def latest_table(world):
    """The content that a merge builds on, or None if the latest version is one file."""
    content = world.home.state.versions.get(world.home.state.latest(), {})
    return None if "" in content else content


@action(10)
def save_tree(world):
    world.work.change()
    save(world, world.work.name, dict(world.work.files))


@action(0.4)
def many_small_saves(world):
    """Enough of them, and all packed, that one has to gather the packs of the others."""
    appends = world.chance(0.5) and latest_table(world) is not None
    source = world.batch if appends else world.work
    for _ in range(13):
        if appends:
            source.refill(1)
        else:
            source.add(SMALL)
        words = ["save", world.home.url, source.name, *world.layout("packed")]
        if not appends:
            save(world, source.name, dict(source.files), layout=words[-2:])
        elif (old := latest_table(world)) is not None:
            publish(world, [*words, "--append"], model.merged(old, source.files, "--append"),
                    model.looks_at_nothing, reuses=[world.home.state.latest()])


@action(2)
def save_file_or_stream(world):
    world.work.change()
    path = world.work.some_path()
    source, content = f"{world.work.name}/{path}", {"": world.work.files[path]}
    if world.chance(0.5):
        save(world, source, content)
    else:
        save(world, "-", content, stdin=source)


@action(4)
def merge(world):
    old, option = latest_table(world), world.rng.choice(MERGES)
    if old is not None:
        world.batch.refill(world.rng.randint(1, 3))
        publish(world, ["save", world.home.url, world.batch.name, option, *options(world)],
                model.merged(old, world.batch.files, option), model.looks_at_nothing,
                reuses=[world.home.state.latest()])


@action(4)
def restore(world):
    state = world.home.state
    if state.versions:
        name = world.some_of(state.names())
        words = ["restore", world.home.url, "--version", name, *options(world),
                 *world.maybe(0.3, "--if-changed")]
        publish(world, words, state.content(name), model.looks_at_names, reuses=[name])


def run_tasks(world, job):
    """Returns the files of the tasks that are done, and whether another task never got done."""
    world.batch.refill(world.rng.randint(1, 3))
    done = {}
    for task, (path, data) in enumerate(world.batch.files.items()):
        words = ["save", job, "--task", task, "--to", path]
        if task and world.chance(0.4):
            world.run(*words, "--exec", "--", "sh", "-c", "echo half; exit 1").explain({1: True})
            if world.chance(0.5):
                continue
        won = world.run(*words, f"{world.batch.name}/{path}").explain()
        require(won.lines() == ["won"], "the first attempt to finish did not win")
        done[path] = data
        if world.chance(0.3):
            lost = world.run(*words, "--exec", "--", "echo", "late").explain()
            require(lost.lines() == ["lost"], "a second attempt did not lose")
    return done, len(done) < len(world.batch.files)


@action(3)
def job(world):
    home, old = world.home, latest_table(world)
    option = None if old is None else world.rng.choice([None, *MERGES])
    layout = ["--layout", "encrypted"] if world.is_encrypted else []
    job, = world.run("begin", home.url, *layout).explain().lines()
    done, has_failed_task = run_tasks(world, job)
    if has_failed_task:
        require(world.run("commit", job).status == 4, "a job with a failed task was not refused")
    words = ["commit", job, *filter(None, [option]), *options(world)]
    if has_failed_task or world.chance(0.3):
        words += ["--expect-tasks", len(done)]

    before, content = home.state.latest(), model.merged(old, done, option)
    result = publish(world, words, content, model.looks_at_nothing, [before] if option else ())
    while result.cut_short and home.state.latest() == before:
        result = publish(world, words, content, model.looks_at_nothing, [before] if option else ())
    if home.state.latest() == before:
        world.run("abort", job).explain()
    elif result.cut_short or world.chance(0.3):
        again = world.run(*words).explain()
        require(again.lines() == [home.state.latest()], "a second commit printed another name")
        goal = home.state.copy()
        if "--tag" in words:
            goal.tags[words[words.index("--tag") + 1]] = goal.latest()
        checks.arrives(world, home, goal)
