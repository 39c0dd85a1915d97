"""The largest input that the readers take. Each limit lies well above real use."""

MAX_FEATURES = 20_000
"""Features of a table, and letters of a sequence that has a single label."""
MAX_COLUMNS = MAX_FEATURES + 100
"""Columns of a file, which leaves room for labels, ids and ignored columns."""
MAX_DISTINCT_VALUES = 1_000_000
"""Different values of one nominal feature."""
MAX_CLASSES = 5_000
MAX_RECORDS = 20_000_000
"""Records of a dataset. Queries stream, so any number of them can be read."""
MAX_CELLS = 1_000_000_000
"""Records times columns of a dataset."""
MAX_LINE_LENGTH = 256 * 2**20
"""Characters on one line. The longest human chromosome fits."""

MAX_INFLATION = 100
"""How many times its own size a packed file may grow, once it is past the allowance below."""
GZIP_ALLOWANCE = 128 * 2**20
GZIP_ALLOWANCE_LINES = 4_000_000
XLSX_ALLOWANCE = 2 * 2**20
MAX_SPARSE_CELLS = 50_000_000
"""Cells that a sparse ARFF file may imply without holding them."""
MAX_SHEET_BLANKS = 10_000_000
"""Empty cells within the extent of a sheet."""
