"""A change of password, and back, so that the rest of the history runs on another key record."""
import checks
import cipher
from actions import action
from model import require

OTHER = "another password"


def use(world, password):
    world.driver.environment["DSVER_PASSWORD"] = password
    world.driver.note(f"export DSVER_PASSWORD='{password}'")


def replace_password(world, dataset, password):
    (world.driver.directory / "password").write_text(password)
    world.driver.note(f"echo '{password}' >password")
    [new] = world.run("key", dataset.url, "--add", "password").explain().lines()
    world.run("key", dataset.url, "--delete", dataset.key_id).explain()
    dataset.key_id = new
    require(world.run("load", dataset.url, "-").status == 5, "a deleted password is not refused")
    use(world, password)
    require(world.run("key", dataset.url, "--delete", new).status == 4, "the last record has gone")
    listed = [line.split("\t")[::2] for line in world.run("key", dataset.url).explain().lines()]
    require(listed == [[new, "yours"]], f"the key records are {listed}")


@action(1)
def change_password(world):
    dataset = world.some_dataset() if world.is_encrypted else None
    if not dataset or not dataset.state.versions:
        return
    name = world.some_of(dataset.state.versions)
    is_rotten = world.damage.within(dataset, name)
    replace_password(world, dataset, OTHER)
    if not is_rotten:
        checks.loads(world, dataset, name, "with the new password")
    replace_password(world, dataset, cipher.PASSWORD)
