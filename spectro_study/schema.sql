-- Format version 1. docs/formats.md describes each column.
CREATE TABLE settings (id TEXT PRIMARY KEY, value TEXT NOT NULL);

CREATE TABLE patients (
    id TEXT PRIMARY KEY,
    code TEXT NOT NULL UNIQUE COLLATE NOCASE,
    consent INTEGER NOT NULL,
    status TEXT NOT NULL,
    created_at TEXT NOT NULL
);

CREATE TABLE visits (
    id TEXT PRIMARY KEY,
    patient_id TEXT NOT NULL REFERENCES patients,
    started_at TEXT NOT NULL
);
CREATE INDEX visits_by_patient ON visits (patient_id);

CREATE TABLE axes (id TEXT PRIMARY KEY, wavelengths_nm BLOB NOT NULL);

CREATE TABLE calibrations (
    id TEXT PRIMARY KEY,
    serial TEXT NOT NULL,
    taken_at TEXT NOT NULL,
    expires_at TEXT NOT NULL,
    standard TEXT NOT NULL,
    recipe TEXT NOT NULL,
    detector TEXT NOT NULL,
    frames BLOB NOT NULL
);
CREATE INDEX calibrations_by_serial ON calibrations (serial);

CREATE TABLE models (
    id TEXT PRIMARY KEY,
    added_at TEXT NOT NULL,
    summary TEXT NOT NULL,
    content BLOB NOT NULL
);

CREATE TABLE measurements (
    id TEXT PRIMARY KEY,
    visit_id TEXT NOT NULL REFERENCES visits,
    number INTEGER NOT NULL,
    taken_at TEXT NOT NULL,
    modality TEXT NOT NULL,
    calibration_id TEXT REFERENCES calibrations,
    model_id TEXT REFERENCES models,
    control_id TEXT,
    status TEXT NOT NULL,
    verdict TEXT NOT NULL,
    UNIQUE (visit_id, number)
);

-- Bulky columns have tables of their own, so that lists of sites stay quick.
CREATE TABLE spectra (
    id TEXT PRIMARY KEY REFERENCES measurements,
    axis_id TEXT NOT NULL REFERENCES axes,
    "values" BLOB NOT NULL
);
CREATE TABLE frames (id TEXT PRIMARY KEY REFERENCES measurements, frames BLOB NOT NULL);
CREATE TABLE imports (
    id TEXT PRIMARY KEY REFERENCES measurements,
    digest TEXT NOT NULL UNIQUE,
    source TEXT NOT NULL,
    content BLOB NOT NULL
);

CREATE TABLE labels (
    id TEXT PRIMARY KEY REFERENCES measurements,
    place TEXT NOT NULL,
    side TEXT,
    impression TEXT,
    biopsied INTEGER NOT NULL,
    specimen_id TEXT REFERENCES specimens,
    note TEXT NOT NULL,
    diagnosis TEXT NOT NULL,
    voided INTEGER NOT NULL
);
CREATE INDEX labels_by_specimen ON labels (specimen_id);

CREATE TABLE specimens (
    id TEXT PRIMARY KEY,
    patient_id TEXT NOT NULL REFERENCES patients,
    name TEXT NOT NULL UNIQUE COLLATE NOCASE,
    diagnosis TEXT NOT NULL,
    scheme TEXT NOT NULL
);

CREATE TABLE doses (
    id TEXT PRIMARY KEY,
    patient_id TEXT NOT NULL REFERENCES patients,
    place TEXT NOT NULL,
    side TEXT,
    at TEXT NOT NULL,
    pulses INTEGER NOT NULL,
    j_per_m2_per_pulse REAL NOT NULL
);
CREATE INDEX doses_by_patient ON doses (patient_id);

CREATE TABLE audit (
    seq INTEGER PRIMARY KEY,
    subject TEXT,
    patient_id TEXT,
    entry TEXT,
    entry_hash TEXT NOT NULL,
    chain_hash TEXT NOT NULL
);
CREATE INDEX audit_by_subject ON audit (subject);
CREATE INDEX audit_by_patient ON audit (patient_id);
