package org.apache.hadoop.shaded.org.fusesource.leveldbjni.internal;

// Hadoop catches this exception, so it must exist. It is never thrown.
public class NativeDB {
  public static class DBException extends java.io.IOException {}
}
