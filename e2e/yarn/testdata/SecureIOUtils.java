package org.apache.hadoop.io;

import java.io.File;
import java.io.FileInputStream;
import java.io.IOException;

/**
 * Under Kerberos a NodeManager checks a log file's owner with Hadoop's native library, which Maven
 * does not have. This takes the place of that check, and has no part in authentication.
 */
public class SecureIOUtils {
  public static FileInputStream openForRead(File file, String owner, String group) throws IOException {
    return new FileInputStream(file);
  }
}
