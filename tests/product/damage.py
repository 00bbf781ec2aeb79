"""The account of all rot: which versions it reaches, and whether a command has reported it."""
import anatomy


def unmended(rots):
    return {rot for rot in rots if not rot.is_mended()}


class Damage:
    def __init__(self):
        self.rots = []  # newest first
        self.known_pieces = {}

    def forget(self, dataset, name):
        """A name that is used again has other objects."""
        self.known_pieces.pop((dataset, name), None)

    def rot_at(self, dataset, key):
        return next((r for r in self.rots if r.dataset is dataset and r.key == key), None)

    def pieces(self, dataset, name, archive=False):
        def read(key):
            rot = self.rot_at(dataset, key)
            return rot.good if rot else dataset.store.get(key)

        if archive or name not in dataset.state.versions:
            return anatomy.archive_pieces(name)
        if (dataset, name) not in self.known_pieces:
            self.known_pieces[dataset, name] = anatomy.version_pieces(read, name, dataset.key_id)
        return self.known_pieces[dataset, name]

    def reach(self, dataset, name, archive=False):
        """Each rot in a stored file that the version needs, with the piece that it needs."""
        if not self.rots or name is None:
            return
        content, stored = dataset.state.content(name), {}
        for piece in self.pieces(dataset, name, archive):
            # A link, or a copy on the server, carries a whole file's rot to another key.
            own = self.rot_at(dataset, piece.key)
            carried = [rot for rot in self.rots if not rot.is_mended()
                       and (rot.key == piece.key or rot.good == content.get(piece.path))]
            if (own or carried) and piece.key not in stored:
                stored[piece.key] = dataset.store.get(piece.key)
            if own and own.bad == stored[piece.key]:
                yield own, piece
            else:
                yield from ((rot, piece) for rot in carried if rot.bad == stored[piece.key])

    def near(self, dataset, *names):
        """The rots in files that the versions need, even if only in bytes that they do not.

        Mended files count, since dsver may rightly distrust them until it has read them again.
        """
        return {rot for name in names for rot, _ in self.reach(dataset, name)}

    def within(self, dataset, name):
        """The rots that can keep the version from loading."""
        return {rot for rot, piece in self.reach(dataset, name)
                if rot.shows_in_listing()
                or rot.bad[piece.start:piece.end] != rot.good[piece.start:piece.end]}

    def in_archives(self, dataset):
        return {rot for name in dataset.state.archives
                for rot, _ in self.reach(dataset, name, archive=True)}

    def anywhere(self, dataset):
        return self.near(dataset, *dataset.state.versions) | self.in_archives(dataset)

    def report(self, dataset, name):
        """A command has called the version damaged. Of several rots, one may hide the others."""
        near = self.near(dataset, name)
        if len(near) == 1 and self.within(dataset, name):
            near.pop().reported.add(dataset)
