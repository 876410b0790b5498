"""How much input is accepted. Anything larger is refused as soon as that is known."""

from judgecal.errors import InputError

MB = 1_000_000

MAX_FILE_BYTES = 500 * MB
MAX_PROMPT_BYTES = 2 * MB
MAX_PROJECT_BYTES = 1 * MB
MAX_CHECKS = 200
MAX_CRITERIA = 50  # in one check
MAX_MODELS = 20  # on a shortlist
MAX_FRONT_MATTER = 10_000  # characters
MAX_ROWS = 500_000
MAX_COLUMNS = 2_000
MAX_CELLS = 10_000_000
MAX_ITEM = 5_000_000  # characters of one row, as the file spells them
MAX_NESTING = 100
MAX_CATEGORIES = 200
MAX_SLICES = 100  # in one column of `slice-by`
MAX_SCANNED_COLUMNS, MAX_SCANNED_VALUES = 30, 50
MAX_ANSWER_BYTES = 20 * MB  # of one line from a code judge
MAX_CALLS_AN_ITEM = 200  # part of each relayed reply's key, so it must never change
MAX_RENDER_SECONDS = 3  # for a Jinja template and one item
MAX_RENDER_BYTES = 1000 * MB
MAX_IMAGE_BYTES = 10 * MB
MAX_IMAGE_PIXELS = 64_000_000
MAX_IMAGES = 100  # in one request
MAX_PAGE_TEXT_BYTES, MAX_PAGE_IMAGE_BYTES = 50 * MB, 20 * MB  # in report.html, which says so
MAX_WORKERS, MAX_WORKERS_BYTES = 32, 1_800 * MB
MAX_PACKING = 200  # how many times its own size a workbook or a log may unpack to
MAX_SAMPLE_BYTES = 15 * MB  # of one sample in an Inspect log, unpacked


def too_long(where: str) -> InputError:
    return InputError(
        f"{where} is over the limit of {MAX_ITEM:,} characters for an item. "
        "Shorten it, save a large image as a file, or look for a quote that is never closed."
    )


def check_size(name: str, rows: int, cells: int) -> None:
    if rows > MAX_ROWS or cells > MAX_CELLS:
        limit = f"{MAX_ROWS:,} rows" if rows > MAX_ROWS else f"{MAX_CELLS:,} cells"
        raise InputError(f"{name} is over the limit of {limit}. Use a part of it.")


def check_unpacked(name: str, packed: int, unpacked: int, remedy: str) -> None:
    # Small files are harmless however well they pack.
    if unpacked > min(max(packed * MAX_PACKING, 5 * MB), MAX_FILE_BYTES):
        raise InputError(
            f"{name} unpacks to over the limit of {MAX_FILE_BYTES // MB} MB or "
            f"{MAX_PACKING} times its size. {remedy}"
        )
