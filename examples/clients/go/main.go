// Streams "id<TAB>sequence" lines to a taxobayes coordinator, and prints the calls.
package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/metadata"

	pb "client/gen/taxobayes/v1"
)

const batchReads, batchLetters = 250, 1 << 20

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// send stops at a failed Send, whose reason Recv reports.
func send(stream pb.CoordinatorService_ClassifyStreamClient) {
	lines := bufio.NewScanner(os.Stdin)
	lines.Buffer(nil, 32<<20)
	request, letters := &pb.ClassifyStreamRequest{}, 0
	for lines.Scan() {
		id, sequence, _ := strings.Cut(lines.Text(), "\t")
		request.Reads = append(request.Reads, &pb.Read{Id: id, Sequence: sequence})
		letters += len(sequence)
		if len(request.Reads) == batchReads || letters >= batchLetters {
			if stream.Send(request) != nil {
				return
			}
			request, letters = &pb.ClassifyStreamRequest{}, 0
		}
	}
	if lines.Err() != nil {
		log.Fatal(lines.Err())
	}
	if stream.Send(request) == nil {
		stream.CloseSend()
	}
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: client HOST:PORT < reads.tsv")
	}
	ctx, transport := context.Background(), insecure.NewCredentials()
	if folder := os.Getenv("TAXOBAYES_CREDENTIALS"); folder != "" {
		transport = must(credentials.NewClientTLSFromFile(filepath.Join(folder, "ca.pem"), ""))
		token := strings.TrimSpace(string(must(os.ReadFile(filepath.Join(folder, "token")))))
		ctx = metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer "+token)
	}
	pings := grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 10 * time.Second})
	connection := must(grpc.NewClient(os.Args[1], grpc.WithTransportCredentials(transport), pings))
	defer connection.Close()

	stream := must(pb.NewCoordinatorServiceClient(connection).ClassifyStream(ctx))
	go send(stream)
	for {
		response, err := stream.Recv()
		if err == io.EOF {
			return
		}
		for _, call := range must(response, err).Calls {
			must(fmt.Printf("%s\t%d\t%s\n", call.Id, call.Taxid, call.Name))
		}
	}
}
