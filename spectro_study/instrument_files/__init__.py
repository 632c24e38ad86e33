"""Files saved by spectrometer software, recognised by their content."""

from spectro_study.instrument_files.recognise import read_spectra
from spectro_study.instrument_files.spectrum import FileSpectrum, Quantity

__all__ = ["FileSpectrum", "Quantity", "read_spectra"]
