import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;

/** Syncs a file as often as its argument says, and then once for each line of its input. */
public class Chain {
    static void inner(FileDescriptor fd) throws IOException {
        fd.sync();
    }

    static void middle(FileDescriptor fd) throws IOException {
        inner(fd);
    }

    static void outer(FileDescriptor fd) throws IOException {
        middle(fd);
    }

    public static void main(String[] arguments) throws IOException {
        try (FileOutputStream warmUp = new FileOutputStream("warm-up")) {
            for (int left = Integer.parseInt(arguments[0]); left > 0; left--) {
                outer(warmUp.getFD());
            }
        }
        FileDescriptor data = new FileOutputStream("data").getFD();
        System.out.println(ProcessHandle.current().pid());
        System.out.println("ready");
        while (System.in.read() >= 0) {
            outer(data);
            System.out.println("ready");
        }
    }
}
