"""The command that installs a missing module."""

import shlex
import sys

# Modules whose packages have other names.
_PACKAGES = {
    "attr": "attrs",
    "bs4": "beautifulsoup4",
    "bson": "pymongo",
    "cassandra": "cassandra-driver",
    "Crypto": "pycryptodome",
    "cv2": "opencv-python",
    "dateutil": "python-dateutil",
    "docx": "python-docx",
    "dotenv": "python-dotenv",
    "fitz": "pymupdf",
    "git": "GitPython",
    "googleapiclient": "google-api-python-client",
    "gridfs": "pymongo",
    "grpc": "grpcio",
    "jwt": "PyJWT",
    "kafka": "kafka-python",
    "ldap": "python-ldap",
    "magic": "python-magic",
    "mysql": "mysql-connector-python",
    "MySQLdb": "mysqlclient",
    "OpenSSL": "pyOpenSSL",
    "PIL": "pillow",
    "pkg_resources": "setuptools",
    "pptx": "python-pptx",
    "psycopg2": "psycopg2-binary",
    "serial": "pyserial",
    "skimage": "scikit-image",
    "sklearn": "scikit-learn",
    "slugify": "python-slugify",
    "snowflake": "snowflake-connector-python",
    "yaml": "PyYAML",
}

# Installing these would not help.
_OF_ANOTHER_ENGINE = ("aw_etl", "lineal", "py4j", "pyspark")


def install_hint(module: str) -> str | None:
    top, dot, _ = module.partition(".")
    # Python names the first part that it cannot find, so after a dot the package is there.
    if dot or top in _OF_ANOTHER_ENGINE or top in sys.stdlib_module_names:
        return None
    return f"install it with: {shlex.quote(sys.executable)} -m pip install {shlex.quote(_PACKAGES.get(top, top))}"
