import pytest
import scanfiles

from LiverFuzzySegLib.cli.main import main


@pytest.fixture(scope="session")
def coarse():
    from LiverFuzzySegLib.phantom.abdomen import make_phantom

    return make_phantom((5, 3, 3))


@pytest.fixture
def refusal(tmp_path, capfd):
    """Run `segment`, check that it refuses as every command must, and return the message."""

    def run(*words):
        capfd.readouterr()
        assert main(["segment", *map(str, words), "-o", str(tmp_path / "out")]) == 2
        said = capfd.readouterr().err
        message = said[said.find("liverfuzzyseg: ") :]
        assert said == message or "Compiling kernels" in said
        assert not any(secret in message for secret in ("Quixote", scanfiles.PATIENT_ID, str(tmp_path)))
        assert not (tmp_path / "out").exists()
        return message

    return run
