package org.apache.hadoop.shaded.org.fusesource.leveldbjni;

import java.io.File;
import java.io.IOException;
import org.apache.hadoop.shaded.org.iq80.leveldb.DB;
import org.apache.hadoop.shaded.org.iq80.leveldb.Options;

// Hadoop's client jars look for LevelDB under this name, and its native code works only under its own.
public class JniDBFactory extends org.fusesource.leveldbjni.JniDBFactory {
  public static final JniDBFactory factory = new JniDBFactory();

  @Override
  public DB open(File path, Options options) throws IOException {
    return super.open(path, options.createIfMissing(true));
  }
}
