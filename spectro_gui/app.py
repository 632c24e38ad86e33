"""The `spectro-gui` command."""

import argparse
import signal
import sys
from pathlib import Path
from types import TracebackType


def main() -> None:
    parser = argparse.ArgumentParser(
        "spectro-gui", description="Fibre-probe tissue spectroscopy at the bedside."
    )
    parser.add_argument(
        "--study", type=Path, help="a study's folder; by default, the last one used"
    )
    parser.add_argument(
        "--rig", help="sim-reflectance, sim-fluorescence, replay-MODALITY:TABLE or a TOML file"
    )
    parser.add_argument("--model", type=Path, help="a model file, in place of the model in service")
    options = parser.parse_args()
    sys.exit(_run(options.study, options.rig, options.model))


def _run(folder: Path | None, rig: str | None, model_file: Path | None) -> str | int:
    from PySide6.QtWidgets import QApplication

    from spectro_core.errors import SpectroError
    from spectro_gui.jobs import collect_garbage_on_this_thread
    from spectro_gui.window import MainWindow
    from spectro_station import startup
    from spectro_station.log import log_error, start_log
    from spectro_station.preferences import Preferences, home
    from spectro_station.service import LoadedModel

    preferences = Preferences.load()
    try:
        folder, rig = startup.choose(preferences, folder, rig)
        model = LoadedModel.from_file(model_file) if model_file else None
        start_log(home() / "logs")
    except (SpectroError, OSError) as error:
        return str(error)

    app = QApplication.instance() or QApplication(sys.argv[:1])
    QApplication.setStyle("Fusion")
    window = MainWindow(preferences)

    def stop() -> None:
        if window.bench:
            window.bench.desk.session.stop()

    def on_signal(*_: object) -> None:
        stop()
        app.exit()

    def on_error(
        kind: type[BaseException], error: BaseException, trace: TracebackType | None
    ) -> None:
        stop()
        log_error(error)
        sys.__excepthook__(kind, error, trace)

    sys.excepthook = on_error
    for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), on_signal)
    try:
        window.open(folder, rig, model)
        window.showMaximized()
        collect_garbage_on_this_thread(window)
        app.exec()
    finally:
        window.shut_down()
    return window.last_words or 0
