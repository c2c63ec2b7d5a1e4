-- The database's own record of who held each session, and of every write by somebody else.
-- Each process has a host to itself, so its address names it.
CREATE SCHEMA audit;
CREATE TABLE audit.takes (session_id bigint, fence bigint, host inet, at float8, abandoned boolean);
CREATE INDEX ON audit.takes (session_id, fence);
CREATE TABLE audit.stale (session_id bigint, written text, host inet, holder inet);

CREATE FUNCTION audit.taken() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO audit.takes
    VALUES (NEW.id, NEW.fence, inet_client_addr(), extract(epoch FROM clock_timestamp()), OLD.leased_until IS NOT NULL);
    RETURN NULL;
END $$;

CREATE FUNCTION audit.written() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO audit.stale
    SELECT NEW.session_id, TG_TABLE_NAME, inet_client_addr(), holder.host
    FROM (SELECT host FROM audit.takes WHERE session_id = NEW.session_id ORDER BY fence DESC LIMIT 1) holder
    WHERE holder.host <> inet_client_addr();
    RETURN NULL;
END $$;

CREATE TRIGGER audit AFTER UPDATE ON sessions FOR EACH ROW WHEN (NEW.fence <> OLD.fence) EXECUTE FUNCTION audit.taken();
CREATE TRIGGER audit AFTER INSERT ON entries FOR EACH ROW EXECUTE FUNCTION audit.written();
CREATE TRIGGER audit AFTER INSERT ON cuts FOR EACH ROW EXECUTE FUNCTION audit.written();
